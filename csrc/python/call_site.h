// Finds the calling thread's place in the Python program.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace torchnpu_sim::python {

/// From now on findings name the innermost Python frame whose file starts with none of `folders`.
void locate_calls_outside(std::vector<std::string> folders);

struct Frame {
  std::string file;
  int line;
  std::string function;
};

/// A std::vector<Frame>, innermost first. It holds no Python object, so any thread may free it.
std::shared_ptr<void> gather_stack();

} // namespace torchnpu_sim::python
