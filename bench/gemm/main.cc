// Times the library's matrix products beside oneDNN and OpenBLAS. Run it with bench/gemm/run.sh.
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <iterator>
#include <map>
#include <memory>
#include <random>
#include <regex>
#include <string>
#include <thread>
#include <vector>

#include "bench/gemm/peak.h"
#include "bench/gemm/product.h"
#include "runtime/executor.h"
#include "runtime/gemm/gemm.h"
#include "runtime/scalar.h"

namespace lanewise::gemm {
namespace {

constexpr char kUsage[] =
    "usage: run.sh [--filter=REGEX] [--threads=N] [--rounds=N] [--variants=1]\n"
    "Cases have names such as bf16/8x4096x4096/nk: the types, M x N x K, and B's storage.\n";

// Up to so many multiplications, a peer may be faster on one thread, and is timed that way too.
constexpr int64_t kMostSerialWork = int64_t{1} << 23;

struct Settings {
  std::regex filter{""};
  int threads = 1;
  int rounds = 5;
  bool variants = false;  // Also time each variant, forced.
};

void Require(const Status& status) {
  if (status.ok()) return;
  std::fprintf(stderr, "%s\n", status.message().c_str());
  std::exit(1);
}

std::vector<Product> Cases() {
  constexpr int64_t kShapes[][3] = {
      {8, 8, 8},        {16, 16, 16},    {32, 32, 32},       {64, 64, 64},       {128, 128, 128},
      {256, 256, 256},  {512, 512, 512}, {1024, 1024, 1024}, {2048, 2048, 2048}, {1, 768, 768},
      {1, 4096, 4096},  {8, 768, 768},   {8, 4096, 4096},    {32, 4096, 4096},   {128, 3072, 768},
      {128, 768, 3072}, {512, 512, 64},  {197, 333, 771},    {1024, 1, 1024},    {1024, 10, 512},
      {20000, 1, 20},   {1, 8, 20000},   {2, 20, 1500}};
  constexpr DType kTypes[][2] = {{DType::kF32, DType::kF32},
                                 {DType::kBF16, DType::kBF16},
                                 {DType::kU8, DType::kI8},
                                 {DType::kI8, DType::kI8},
                                 {DType::kF64, DType::kF64}};
  std::vector<Product> cases;
  for (const auto& [a, b] : kTypes) {
    for (const auto& [m, n, k] : kShapes) {
      for (const Weights weights : {Weights::kKByN, Weights::kNByK, Weights::kPacked}) {
        cases.push_back({a, b, m, n, k, weights});
      }
    }
  }
  for (const DType type : {DType::kF32, DType::kBF16}) {
    for (const Finish finish : {Finish::kGelu, Finish::kSoftmax}) {
      for (const Weights weights : {Weights::kKByN, Weights::kNByK, Weights::kPacked}) {
        cases.push_back({type, type, 512, 512, 64, weights, finish});
      }
    }
  }
  return cases;
}

std::string NameOf(const Product& p) {
  constexpr const char* kWeights[] = {"kn", "nk", "packed"};
  constexpr const char* kFinishes[] = {"", "+gelu", "+softmax"};
  return std::string(Name(p.a_type)) + std::string(p.a_type == p.b_type ? "" : Name(p.b_type)) +
         "/" + std::to_string(p.m) + "x" + std::to_string(p.n) + "x" + std::to_string(p.k) + "/" +
         kWeights[static_cast<int>(p.weights)] + kFinishes[static_cast<int>(p.finish)];
}

using Memory = std::unique_ptr<void, decltype(&std::free)>;

// Small integers, or sixteenths for floats, whose sums are exact in any order.
Memory RandomArray(DType dtype, int64_t count) {
  static std::mt19937 random;
  const size_t bytes = Scratch::Aligned(count * SizeOf(dtype));
  Memory memory(std::aligned_alloc(Scratch::kAlignment, bytes), std::free);
  VisitType(dtype, [&]<class T>(T) {
    constexpr int64_t kPeriod = 65521;
    T* data = static_cast<T*>(memory.get());
    for (int64_t i = 0; i < count; ++i) {
      if (i >= kPeriod) {
        data[i] = data[i - kPeriod];
        continue;
      }
      const int value = static_cast<int>(random() % 15) - (std::is_unsigned_v<T> ? 0 : 7);
      if constexpr (std::is_arithmetic_v<T>) {
        data[i] = static_cast<T>(std::is_integral_v<T> ? value : value / 16.0);
      } else {
        data[i].bits = std::bit_cast<uint32_t>(static_cast<float>(value) / 16) >> 16;
      }
    }
  });
  return memory;
}

std::vector<double> Result(const Product& p) {
  std::vector<double> values(p.m * p.n);
  VisitType(p.c_type(), [&]<class T>(T) {
    std::transform(static_cast<T*>(p.c), static_cast<T*>(p.c) + values.size(), values.begin(),
                   [](T value) {
                     if constexpr (std::is_arithmetic_v<T>) {
                       return static_cast<double>(value);
                     } else {
                       return static_cast<double>(Scalars::Widen(value));
                     }
                   });
  });
  return values;
}

void RequireAgreement(const Product& p, const std::vector<Contender>& contenders) {
  // In bf16, one of oneDNN's ways rounds the sums before their softmax.
  const double tolerance = p.finish == Finish::kNone ? 0 : p.c_type() == DType::kF32 ? 1e-5 : 0.03;
  const double floor = p.finish == Finish::kGelu ? 0.1 : 0;  // oneDNN's error there is absolute.
  std::vector<double> expected;
  for (const Contender& contender : contenders) {
    std::memset(p.c, 0x55, p.m * p.n * SizeOf(p.c_type()));
    if (contender.peer_threads > 0) SetPeerThreads(contender.peer_threads);
    contender.run();
    const std::vector<double> result = Result(p);
    if (expected.empty()) expected = result;
    if (!std::ranges::equal(result, expected, [&](double x, double y) {
          return std::abs(x - y) <= tolerance * (std::abs(y) + floor);
        })) {
      Require(Error(StatusCode::kInvalidValue, NameOf(p), ": ", contender.name, " disagrees with ",
                    contenders[0].name));
    }
  }
}

std::vector<Contender> Contenders(const Product& p, const Target& target,
                                  const Settings& settings) {
  std::vector<Contender> contenders = Peers(p, settings.threads);
  if (settings.threads > 1 && p.m * p.n * p.k <= kMostSerialWork) {
    std::ranges::move(Peers(p, 1), std::back_inserter(contenders));
  }
  contenders.push_back(LibraryKernel(p, ""));
  for (const std::string_view variant : kVariantNames) {
    if (settings.variants) contenders.push_back(LibraryKernel(p, variant));
  }
  RequireAgreement(p, contenders);
  contenders.push_back({"read", [=, &target] {
                          ReadOnce(target, p.a, p.m * p.k * SizeOf(p.a_type));
                          ReadOnce(target, p.b, p.k * p.n * SizeOf(p.b_type));
                        }});
  return contenders;
}

// The time of one call, from the fastest of the bursts in 3 ms, or of three short calls: the first
// finds another contender's data in the caches.
double Seconds(const std::function<void()>& run) {
  using Clock = std::chrono::steady_clock;
  double best = INFINITY;
  int64_t calls = 1;
  double total = 0;
  for (int bursts = 0; total < 3e-3 || (bursts < 3 && total < 30e-3); ++bursts) {
    const auto start = Clock::now();
    for (int64_t i = 0; i < calls; ++i) run();
    const double seconds = std::chrono::duration<double>(Clock::now() - start).count();
    total += seconds;
    if (seconds < 1e-4) {
      calls *= 2;
    } else {
      best = std::min(best, seconds / static_cast<double>(calls));
    }
  }
  return best;
}

// Gives this thread a CPU of its own. Otherwise Linux often wakes a library's workers beside it,
// and moves them only after the timing is over.
void SeparateThreads() {
  static const cpu_set_t kAllowed = [] {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof(allowed), &allowed);
    return allowed;
  }();
  static const int kOwnCpu = sched_getcpu();
  cpu_set_t own = {}, others = kAllowed;
  CPU_SET(kOwnCpu, &own);
  CPU_CLR(kOwnCpu, &others);
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    const int id = std::stoi(task.path().filename());
    sched_setaffinity(id, sizeof(cpu_set_t), id == getpid() ? &own : &others);
  }
}

// Prints one row, and returns Lanewise's speed over the better peer's.
double Measure(Product p, const Target& target, const Settings& settings) {
  const Memory a = RandomArray(p.a_type, p.m * p.k);
  const Memory b = RandomArray(p.b_type, p.k * p.n);
  const Memory bias = RandomArray(p.c_type(), p.n);
  const Memory c = RandomArray(p.c_type(), p.m * p.n);
  p.a = a.get();
  p.b = b.get();
  p.bias = bias.get();
  p.c = c.get();
  const std::vector<Contender> contenders = Contenders(p, target, settings);

  const double giga_ops = 2e-9 * static_cast<double>(p.m * p.n * p.k);
  std::map<std::string, double> speeds;
  double peak = 0;
  for (int round = 0; round < settings.rounds; ++round) {
    SeparateThreads();  // Every time, as a thread that has just started sets its own affinity.
    for (const Contender& contender : contenders) {
      if (contender.peer_threads > 0) SetPeerThreads(contender.peer_threads);
      // Lets the last contender's threads stop spinning.
      if (settings.threads > 1) std::this_thread::sleep_for(std::chrono::milliseconds(6));
      speeds[contender.name] = std::max(speeds[contender.name], giga_ops / Seconds(contender.run));
    }
    double ops = 0;
    const double seconds = Seconds([&] { ops = RunArithmetic(target, p.a_type); });
    peak = std::max(peak, 1e-9 * ops * settings.threads / seconds);
  }

  const double ratio = speeds["Lanewise"] / std::max(speeds["oneDNN"], speeds["OpenBLAS"]);
  std::printf("%-31s %8.1f %8.1f %8.1f %6.2f %6.0f %5.0f%% %8.1f", NameOf(p).c_str(),
              speeds["Lanewise"], speeds["oneDNN"], speeds["OpenBLAS"], ratio, peak,
              100 * speeds["Lanewise"] / peak, speeds["read"]);
  for (size_t i = 0; settings.variants && i < kVariantNames.size(); ++i) {
    const std::string name(kVariantNames[i]);
    std::printf("  %s %.1f", name.c_str(), speeds[name]);
  }
  std::printf("\n");
  std::fflush(stdout);
  return ratio;
}

int Main(const std::vector<std::string>& arguments) {
  Settings settings;
  for (const std::string& argument : arguments) {
    const std::string flag = argument.substr(0, argument.find('=') + 1);
    const char* value = argument.c_str() + flag.size();
    if (flag == "--filter=") {
      settings.filter = value;
    } else if (flag == "--threads=") {
      settings.threads = std::stoi(value);
    } else if (flag == "--rounds=" && std::stoi(value) > 0) {
      settings.rounds = std::stoi(value);
    } else if (flag == "--variants=") {
      settings.variants = std::stoi(value) != 0;
    } else {
      std::fputs(kUsage, stderr);
      return 2;
    }
  }
  const Target* target = nullptr;
  Require(FindTarget("", target));
  Require(SetThreads(settings.threads));

  std::printf("%s, %s, threads: %d. Speeds are in Gop/s; 0 means not offered.\n",
              std::string(CpuCapabilities().cpu).c_str(), std::string(target->name).c_str(),
              settings.threads);
  std::printf("%-31s %8s %8s %8s %6s %6s %6s %8s\n", "case", "Lanewise", "oneDNN", "OpenBLAS",
              "ratio", "peak", "share", "read");
  double log_sum = 0, worst = INFINITY;
  int count = 0;
  for (const Product& product : Cases()) {
    if (!std::regex_search(NameOf(product), settings.filter)) continue;
    const double ratio = Measure(product, *target, settings);
    log_sum += std::log(ratio);
    worst = std::min(worst, ratio);
    ++count;
  }
  if (count == 0) Require(Error(StatusCode::kNotFound, "no case matches the filter\n", kUsage));
  std::printf("%d cases: geometric mean %.2f, worst %.2f\n", count, std::exp(log_sum / count),
              worst);
  return 0;
}

}  // namespace
}  // namespace lanewise::gemm

int main(int argc, char** argv) {
  try {
    return lanewise::gemm::Main({argv + 1, argv + argc});
  } catch (const std::exception& error) {  // From a library, or a malformed argument.
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
