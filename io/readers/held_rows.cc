#include "io/readers/reader.h"

namespace winnow {
namespace {

class HeldReader : public Reader {
 public:
  HeldReader(const HeldRows& rows, const Columns& columns) : rows_(rows), columns_(columns) {}

  bool Next() override { return ++index_ < rows_.count; }
  Json Read() const override {
    return rows_.at(index_, std::bind_front(&Columns::IsNeeded, &columns_));
  }
  Unit unit() const override { return Unit::kItem; }
  int64_t number() const override { return index_ + 1; }

 private:
  const HeldRows& rows_;
  const Columns& columns_;
  int64_t index_ = -1;
};

}  // namespace

std::unique_ptr<Reader> OpenHeldRows(const HeldRows& rows, const Columns& columns) {
  return std::make_unique<HeldReader>(rows, columns);
}

}  // namespace winnow
