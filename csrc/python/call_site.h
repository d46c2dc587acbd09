// Finds the calling thread's place in the Python program.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "driver/findings.h"
#include "python/bindings.h"

namespace torchnpu_sim::python {

/// From now on findings say where they come from. `hidden` and `installed` are patterns that are
/// searched for in file names: a hidden frame is never named, and an installed one is not the
/// user's.
void locate_calls(py::object hidden, py::object installed);

/// The file of the innermost frame, even if it is hidden, or null. It lives for ever.
const std::string* innermost_file();

/// Its names are safe to print.
struct Frame {
  std::string file;
  int line;
  std::string function;
};

/// A std::vector<Frame>, innermost first. It holds no Python object, so any thread may free it.
std::shared_ptr<void> gather_stack();

} // namespace torchnpu_sim::python
