// Times the C++ interface for the benchmarks.
//
//     time_plan PLAN.json AUDIT AS_OF [NAME FILE]...
//
// It reads the inputs into memory and prints a line. For each line that it is given, it runs the
// plan and prints the seconds. A line that is not empty names a file for the result.
#include <chrono>
#include <cstdio>
#include <cstring>

#include <isoplan/isoplan.h>

using namespace isoplan;

int main(int argc, char** argv) {
  if (argc < 4) return 2;
  const Pipeline pipeline = Pipeline::from_json(read_text_file(argv[1]));
  Inputs inputs;
  for (int i = 4; i + 1 < argc; i += 2)
    inputs.emplace(argv[i], read_table(*file_source(argv[i + 1])));
  std::puts("ready");

  char line[4'096];
  while (std::fflush(stdout) == 0 && std::fgets(line, sizeof line, stdin)) {
    RunOptions options{.audit = parse_audit_level(argv[2]), .as_of = to_as_of(argv[3])};
    if (const std::string path(line, std::strcspn(line, "\n")); !path.empty())
      options.destinations[""] = {.path = path, .mode = WriteMode::Overwrite};
    const auto start = std::chrono::steady_clock::now();
    process(pipeline, inputs, options);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    std::printf("%.9f\n", elapsed.count());
  }
}
