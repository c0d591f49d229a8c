#pragma once

#include <set>

#include "calibration/statistics.h"
#include "model/decoder.h"
#include "text/dataset.h"

namespace winnow {

struct CalibrationData {
  std::string name;
  std::vector<Row> rows;  // each is one sequence
};

// One pass over the data, in waves, that collects the named statistics and "count". The decoder
// runs the checkpoint as it is.
Statistics Calibrate(Decoder& decoder, const std::vector<CalibrationData>& data,
                     std::set<std::string> statistics);

}  // namespace winnow
