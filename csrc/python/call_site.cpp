#include "python/call_site.h"

#include <algorithm>
#include <map>

#include "rules/call_conditions.h"

namespace torchnpu_sim::python {
namespace {

using driver::CallSite;

// With this, UTF-8 carries any str there and back, also a file name that had undecodable bytes.
constexpr const char* kKeepSurrogates = "surrogatepass";

/// Everything here is guarded by the GIL.
struct Sites {
  struct File {
    std::string name;
    std::string printable_name;
    bool is_library;
    std::map<int, CallSite> lines;
  };
  struct ByText {
    bool operator()(const py::str& a, const py::str& b) const {
      return PyUnicode_Compare(a.ptr(), b.ptr()) < 0;
    }
  };

  std::vector<py::str> library_folders;
  std::map<py::str, File, ByText> files;
};

Sites& sites() {
  static auto* const instance = new Sites;
  return *instance;
}

/// `text` as in a Python literal, where control characters and undecodable bytes are escaped.
std::string printable(py::handle text) {
  const std::string literal = py::repr(text);
  return literal.substr(1, literal.size() - 2);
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

Sites::File& source_file_of(const PyCodeObject* code) {
  const auto name = py::reinterpret_borrow<py::str>(code->co_filename);
  const auto known = sites().files.find(name);
  if (known != sites().files.end()) {
    return known->second;
  }
  const bool is_library = std::ranges::any_of(sites().library_folders, [&](const py::str& folder) {
    return name.attr("startswith")(folder).cast<bool>();
  });
  const py::bytes bytes = name.attr("encode")("utf-8", kKeepSurrogates);
  Sites::File file{bytes, printable(name), is_library, {}};
  return sites().files.emplace(name, std::move(file)).first->second;
}

const CallSite* find_call_site() {
  const CallSite* site = nullptr;
  walk_frames([&](PyFrameObject* frame, PyCodeObject* code) {
    Sites::File& file = source_file_of(code);
    if (!file.is_library) {
      const int line = PyFrame_GetLineNumber(frame);
      const auto [entry, is_new] = file.lines.try_emplace(line);
      if (is_new) {
        entry->second = {file.name, line, file.printable_name};
      }
      site = &entry->second;
    }
    return site == nullptr;
  });
  return site;
}

bool is_innermost(std::string_view function) {
  bool matches = false;
  walk_frames([&](PyFrameObject* /*frame*/, PyCodeObject* code) {
    matches = PyUnicode_CompareWithASCIIString(code->co_name, std::string(function).c_str()) == 0;
    return false;
  });
  return matches;
}

} // namespace

void locate_calls_outside(std::vector<py::str> folders) {
  sites().library_folders = std::move(folders);
  driver::set_call_site_source(&find_call_site);
  conditions::set_caller_test(&is_innermost);
}

py::str file_of(const CallSite& site) {
  return py::bytes(site.file).attr("decode")("utf-8", kKeepSurrogates);
}

std::shared_ptr<void> gather_stack() {
  auto frames = std::make_shared<std::vector<Frame>>();
  walk_frames([&](PyFrameObject* frame, PyCodeObject* code) {
    frames->push_back(
        {source_file_of(code).printable_name,
         PyFrame_GetLineNumber(frame),
         printable(code->co_name)});
    return true;
  });
  return frames;
}

} // namespace torchnpu_sim::python
