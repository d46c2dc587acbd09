#include "python/call_site.h"

#include <algorithm>
#include <map>

#include "driver/findings.h"
#include "python/bindings.h"

namespace torchnpu_sim::python {
namespace {

using driver::CallSite;

/// Everything here is guarded by the GIL.
struct Sites {
  struct File {
    bool is_library;
    std::map<int, CallSite> lines;
  };

  std::vector<std::string> library_folders;
  std::map<std::string, File, std::less<>> files;
};

Sites& sites() {
  static auto* const instance = new Sites;
  return *instance;
}

std::string_view text_of(PyObject* string) {
  Py_ssize_t size = 0;
  const char* text = PyUnicode_AsUTF8AndSize(string, &size);
  if (text == nullptr) { // a path that is not valid UTF-8
    PyErr_Clear();
    return "<unprintable>";
  }
  return {text, static_cast<std::size_t>(size)};
}

/// Calls `visit(frame, code)` from the innermost frame outwards, until it returns false.
template <class Visit>
void walk_frames(Visit visit) {
  // A thread that Python does not know has no frames, and must not wait for the GIL.
  if (Py_IsInitialized() == 0 || PyGILState_GetThisThreadState() == nullptr) {
    return;
  }
  const py::gil_scoped_acquire gil;
  auto object = py::reinterpret_borrow<py::object>(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  while (object) {
    auto* frame = reinterpret_cast<PyFrameObject*>(object.ptr());
    const auto code =
        py::reinterpret_steal<py::object>(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
    if (!visit(frame, reinterpret_cast<PyCodeObject*>(code.ptr()))) {
      return;
    }
    object = py::reinterpret_steal<py::object>(reinterpret_cast<PyObject*>(PyFrame_GetBack(frame)));
  }
}

Sites::File& file_named(std::string_view name) {
  const auto known = sites().files.find(name);
  if (known != sites().files.end()) {
    return known->second;
  }
  const bool is_library = std::ranges::any_of(
      sites().library_folders, [&](const std::string& folder) { return name.starts_with(folder); });
  return sites().files.emplace(name, Sites::File{is_library, {}}).first->second;
}

const CallSite* find_call_site() {
  const CallSite* site = nullptr;
  walk_frames([&](PyFrameObject* frame, PyCodeObject* code) {
    const std::string_view name = text_of(code->co_filename);
    Sites::File& file = file_named(name);
    if (!file.is_library) {
      const int line = PyFrame_GetLineNumber(frame);
      const auto [entry, is_new] = file.lines.try_emplace(line);
      if (is_new) {
        entry->second = {std::string(name), line};
      }
      site = &entry->second;
    }
    return site == nullptr;
  });
  return site;
}

} // namespace

void locate_calls_outside(std::vector<std::string> folders) {
  sites().library_folders = std::move(folders);
  driver::set_call_site_source(&find_call_site);
}

std::shared_ptr<void> gather_stack() {
  auto frames = std::make_shared<std::vector<Frame>>();
  walk_frames([&](PyFrameObject* frame, PyCodeObject* code) {
    frames->push_back(
        {std::string(text_of(code->co_filename)),
         PyFrame_GetLineNumber(frame),
         std::string(text_of(code->co_name))});
    return true;
  });
  return frames;
}

} // namespace torchnpu_sim::python
