#include "report/text_layout.h"

#include <gmock/gmock.h>

namespace winnow {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;

TEST(WrapLabel, BreaksAfterPunctuation) {
  EXPECT_THAT(WrapLabel("distance=cosine-of-distances", 10, 74, 4),
              ElementsAre("distance=", "cosine-of-", "distances"));
  EXPECT_THAT(WrapLabel("", 10, 74, 4), IsEmpty());
}

TEST(WrapLabel, BreaksALongWordBetweenCharactersAndMarksWhatIsCut) {
  EXPECT_THAT(WrapLabel("专家合并专家合并", 10, 35, 2), ElementsAre("专家合", "并专…"));
  EXPECT_THAT(WrapLabel("ab", 10, 1, 4), ElementsAre("a", "b"));
}

}  // namespace
}  // namespace winnow
