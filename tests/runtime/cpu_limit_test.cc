#include "runtime/cpu_limit.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <string>

namespace lanewise {
namespace {

// A made-up /proc/self and cgroup tree in a temporary directory.
class CgroupTest : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root_); }

  void Write(const std::string& path, const std::string& line) const {
    std::filesystem::create_directories(std::filesystem::path(root_ + path).parent_path());
    std::ofstream(root_ + path, std::ios::app) << line << "\n";
  }

  void Mount(const std::string& cgroup, const std::string& at, const std::string& tail) const {
    Write("/mountinfo", "35 24 0:30 " + cgroup + " " + root_ + at + " rw shared:9 - " + tail);
  }

  void WriteV1Quota(const std::string& directory, int quota) const {
    Write(directory + "/cpu.cfs_quota_us", std::to_string(quota));
    Write(directory + "/cpu.cfs_period_us", "100000");
  }

  std::optional<int> Limit() const { return CgroupCpuLimit(root_); }

 private:
  std::string root_ = testing::TempDir() + "cgroup_test";
};

TEST_F(CgroupTest, NoFilesMeanNoLimit) { EXPECT_EQ(Limit(), std::nullopt); }

TEST_F(CgroupTest, V2TakesTheTightestAncestorAndRoundsUp) {
  Mount("/", "/fs", "cgroup2 cgroup2 rw,nsdelegate");
  Write("/cgroup", "0::/a/b/c:1");
  Write("/fs/a/b/c:1/cpu.max", "max 100000");
  Write("/fs/sibling/cpu.max", "100000 100000");
  EXPECT_EQ(Limit(), std::nullopt);
  Write("/fs/a/b/cpu.max", "800000 100000");
  EXPECT_EQ(Limit(), 8);
  Write("/fs/a/cpu.max", "125000 50000");
  EXPECT_EQ(Limit(), 3);
}

TEST_F(CgroupTest, V2InANamespaceReadsTheTop) {
  Mount("/", "/fs", "cgroup2 cgroup rw");
  Write("/cgroup", "0::/");
  Write("/fs/cpu.max", "5000 100000");
  EXPECT_EQ(Limit(), 1);
}

TEST_F(CgroupTest, V1FindsTheCpuControllerAmongOthers) {
  Mount("/", "/unified", "cgroup2 cgroup2 rw");
  Mount("/", "/cpuset", "cgroup cgroup rw,cpuset");
  Mount("/", "/cpu", "cgroup cgroup rw,cpu,cpuacct");
  Write("/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/a/b\n0::/other");
  WriteV1Quota("/cpuset/a/b", 100000);
  WriteV1Quota("/cpu/other", 100000);
  WriteV1Quota("/cpu/a/b", -1);
  EXPECT_EQ(Limit(), std::nullopt);
  WriteV1Quota("/cpu/a", 400000);
  EXPECT_EQ(Limit(), 4);
}

TEST_F(CgroupTest, V1InAContainerMountsItsOwnCgroup) {
  Mount("/docker/f00", "/cpu", "cgroup cgroup rw,cpu");
  Write("/cgroup", "4:cpu:/docker/f00/service");
  WriteV1Quota("/cpu", 600000);
  EXPECT_EQ(Limit(), 6);
  WriteV1Quota("/cpu/service", 200000);
  EXPECT_EQ(Limit(), 2);
}

TEST_F(CgroupTest, MalformedFilesMeanNoLimit) {
  Mount("/", "/fs", "cgroup2 cgroup2 rw");
  Write("/mountinfo", " - cgroup");
  Write("/cgroup", "0::no/leading/slash");
  Write("/fs/cpu.max", "100000 0");
  EXPECT_EQ(Limit(), std::nullopt);
}

}  // namespace
}  // namespace lanewise
