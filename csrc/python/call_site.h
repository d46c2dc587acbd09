// Finds the calling thread's place in the Python program.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "driver/findings.h"
#include "python/bindings.h"

namespace torchnpu_sim::python {

/// From now on findings name the innermost Python frame whose file starts with none of `folders`.
void locate_calls_outside(std::vector<py::str> folders);

/// The very name that Python has for the site's file.
py::str file_of(const driver::CallSite& site);

/// Its names are safe to print.
struct Frame {
  std::string file;
  int line;
  std::string function;
};

/// A std::vector<Frame>, innermost first. It holds no Python object, so any thread may free it.
std::shared_ptr<void> gather_stack();

} // namespace torchnpu_sim::python
