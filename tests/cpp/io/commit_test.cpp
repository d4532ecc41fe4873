// Putting a file in place on file systems that lack a feature, or that fail at the last moment.
#include <cerrno>
#include <map>

#include <dlfcn.h>
#include <unistd.h>

#include "error_of.h"
#include "io/scratch.h"

namespace {

// The error that each call gives instead of its result.
std::map<std::string, int> faults;

template <class... Args>
int unless_faulty(const char* name, bool applies, Args... args) {
  if (const auto fault = faults.find(name); applies && fault != faults.end()) {
    errno = fault->second;
    return -1;
  }
  return reinterpret_cast<int (*)(Args...)>(dlsym(RTLD_NEXT, name))(args...);
}

}  // namespace

// In this program, these take the place of the C library's.
extern "C" {
int access(const char* path, int mode) noexcept {
  return unless_faulty("access", std::string_view(path).starts_with("/proc/self/fd"), path, mode);
}
int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) noexcept {
  return unless_faulty("linkat", true, from_folder, from, to_folder, to, flags);
}
int rename(const char* from, const char* to) noexcept {
  return unless_faulty("rename", true, from, to);
}
int fsync(int file) {
  struct stat status{};
  return unless_faulty("fsync", fstat(file, &status) == 0 && S_ISDIR(status.st_mode), file);
}
}

namespace isoplan {
namespace {

class Commit : public testing::Test {
 protected:
  void TearDown() override { faults.clear(); }

  std::unique_ptr<Writer> start(WriteMode mode) const {
    return start_writing(table_of(parse_json(R"({"a: Int64": [1]})")), {path, mode});
  }
  void expect_only(const std::string& content) const {
    EXPECT_EQ(read_text_file(path), content);
    EXPECT_EQ(scratch.names(), std::vector<std::string>{"t.csv"});
  }

  const Scratch scratch;
  const std::string path = scratch.path("t.csv");
};

TEST_F(Commit, WithoutNamelessFilesAHiddenOneIsUsedAndRemoved) {
  faults = {{"access", ENOENT}};
  for (const bool has_links : {true, false}) {
    if (!has_links) faults["linkat"] = EPERM;
    std::remove(path.c_str());
    auto slow = start(WriteMode::Create);
    ASSERT_EQ(scratch.names().size(), 1U);
    EXPECT_TRUE(scratch.names()[0].starts_with(".isoplan-"));

    start(WriteMode::Create)->commit();
    EXPECT_EQ(error_of([&] { slow->commit(); }).code, "file_exists");
    slow.reset();
    start(WriteMode::Append)->commit();
    start(WriteMode::Overwrite).reset();
    expect_only("a\n1\n1\n");
    start(WriteMode::Overwrite)->commit();
    expect_only("a\n1\n");
  }
}

TEST_F(Commit, OnlyAFaultThatMayHaveTakenEffectLeavesTheOutcomeUnknown) {
  const struct {
    const char* call;
    int fault;
    bool is_unknown;
    const char* content;
  } cases[] = {{"rename", EIO, true, "old"},
               {"rename", ETIMEDOUT, true, "old"},
               {"fsync", EIO, true, "a\n1\n"},
               {"rename", EACCES, false, "old"},
               {"linkat", EIO, false, "old"}};
  for (const auto& [call, fault, is_unknown, content] : cases) {
    SCOPED_TRACE(call);
    scratch.put("t.csv", "old");
    faults = {{call, fault}};
    const Diagnostic error = error_of([&] { start(WriteMode::Overwrite)->commit(); });
    EXPECT_EQ(error.code == "unknown_outcome", is_unknown) << error.to_string();
    expect_only(content);
  }
  std::remove(path.c_str());
  faults = {{"linkat", EIO}};
  EXPECT_EQ(error_of([&] { start(WriteMode::Create)->commit(); }).code, "unknown_outcome");
}

TEST_F(Commit, AFolderThatCannotBeSyncedIsNoFault) {
  faults = {{"fsync", EINVAL}};
  start(WriteMode::Create)->commit();
  expect_only("a\n1\n");
}

}  // namespace
}  // namespace isoplan
