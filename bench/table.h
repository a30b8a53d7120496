// Prints results as a table of kernel by target, a row at a time.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "bench/cases.h"
#include "benchmark/benchmark.h"

namespace lanewise::bench {

class Table : public benchmark::BenchmarkReporter {
 public:
  // `cases` must outlive it.
  explicit Table(const std::vector<Case>& cases);

  bool ReportContext(const Context& context) override;
  void ReportRuns(const std::vector<Run>& runs) override;
  void Finalize() override { PrintRow(); }

 private:
  void PrintRow();

  std::map<std::string, const Case*> cases_;
  std::vector<std::string> columns_;
  size_t row_width_ = 0;
  std::string row_;
  std::map<std::string, std::string> cells_;  // Of `row_`, by column.
};

}  // namespace lanewise::bench
