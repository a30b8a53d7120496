#include "bench/table.h"

#include <algorithm>
#include <iomanip>
#include <ostream>
#include <sstream>

#include "runtime/target.h"

namespace lanewise::bench {
namespace {

constexpr int kRateWidth = 8;
constexpr int kRatioWidth = 8;

std::string Fixed(double value, int decimals) {
  std::ostringstream text;
  text << std::fixed << std::setprecision(decimals) << value;
  return text.str();
}

std::string Cell(const Case& measured, const benchmark::UserCounters& counters) {
  const double rate = counters.at("bytes_per_second") / 1e9;
  std::string ratio;
  if (const auto counter = counters.find(measured.ratio); counter != counters.end()) {
    const double value = counter->second;
    if (measured.ratio == "speedup") ratio = Fixed(value, 1) + "x";
    if (measured.ratio == "of_stream") ratio = Fixed(100 * value, 0) + "%";
    if (measured.ratio == "cost") ratio = "[" + Fixed(value, 1) + "]";
  }
  std::ostringstream text;
  text << std::setw(kRateWidth) << Fixed(rate, rate < 1 ? 2 : 1);
  if (measured.runner == Case::Runner::kKernel) text << std::setw(kRatioWidth) << ratio;
  return text.str();
}

int Width(const std::string& column) {
  const bool is_yardstick = column == "scalar" || column == "stream";
  return is_yardstick ? kRateWidth
                      : std::max(kRateWidth + kRatioWidth, static_cast<int>(column.size())) + 1;
}

}  // namespace

Table::Table(const std::vector<Case>& cases) {
  for (const Case& each : cases) {
    cases_[each.Name()] = &each;
    row_width_ = std::max(row_width_, each.row.size());
    if (std::ranges::count(columns_, each.column) == 0) {
      const bool is_target = each.runner == Case::Runner::kKernel;
      columns_.insert(is_target ? columns_.end() : columns_.begin(), each.column);
    }
  }
}

bool Table::ReportContext(const Context& /*context*/) {
  GetOutputStream() << CpuCapabilities().cpu
                    << "\nGB/s read and written, then: 4.0x is the speed-up"
                    << " over a plain scalar loop, 90% the share of a\nstreaming loop's speed, and"
                    << " [1.5] the time for an element as a multiple of the contiguous case's.\n\n";
  row_ = "kernel";
  for (const std::string& column : columns_) cells_[column] = column;
  PrintRow();
  return true;
}

// Of several repetitions, shows the median.
void Table::ReportRuns(const std::vector<Run>& runs) {
  for (const Run& run : runs) {
    if (run.run_type == Run::RT_Aggregate && run.aggregate_name != "median") continue;
    const Case& measured = *cases_.at(run.run_name.function_name);
    if (measured.row != row_) PrintRow();
    row_ = measured.row;
    const bool ran = run.counters.contains("bytes_per_second");
    cells_[measured.column] = ran ? Cell(measured, run.counters) : "-";
  }
}

void Table::PrintRow() {
  if (cells_.empty()) return;
  std::ostream& out = GetOutputStream();
  out << std::left << std::setw(static_cast<int>(row_width_)) << row_ << std::right;
  for (const std::string& column : columns_) out << std::setw(Width(column)) << cells_[column];
  out << '\n' << std::flush;
  cells_.clear();
}

}  // namespace lanewise::bench
