#include "python/call_site.h"

#include <torch/csrc/autograd/function.h>

#include <cstdlib>
#include <map>
#include <unordered_map>

#include "rules/call_conditions.h"

namespace torchnpu_sim::python {
namespace {

using driver::CallSite;

/// Everything here is guarded by the GIL.
struct Sites {
  struct Line {
    CallSite site;
    py::object code; // that last ran here, of which these are the names:
    std::string package;
    std::string function;
  };
  struct File {
    std::string name;
    std::string printable_name;
    bool is_hidden;
    bool is_installed;
    std::map<int, Line> lines;
  };
  struct Text {
    std::size_t operator()(const py::str& text) const { return py::hash(text); }
    bool operator()(const py::str& a, const py::str& b) const { return a.is(b) || a.equal(b); }
  };

  py::object hidden;
  py::object installed;
  std::unordered_map<py::str, File, Text, Text> files;
};

Sites& sites() {
  static auto* const instance = new Sites;
  return *instance;
}

/// With "surrogatepass", UTF-8 carries any str there and back, also a name with undecodable bytes.
std::string exact(py::handle text) {
  return py::reinterpret_steal<py::bytes>(
      PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogatepass"));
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
  const auto matches = [&](const py::object& pattern) {
    return !pattern.attr("search")(name).is_none();
  };
  Sites::File file{
      exact(name), printable(name), matches(sites().hidden), matches(sites().installed), {}};
  return sites().files.emplace(name, std::move(file)).first->second;
}

Sites::Line& line_of(PyFrameObject* frame, Sites::File& file) {
  const int line = PyFrame_GetLineNumber(frame);
  const auto [entry, is_new] = file.lines.try_emplace(line);
  if (is_new) {
    entry->second.site = {file.name, line, file.printable_name};
  }
  return entry->second;
}

const CallSite* find_call_site() {
  const CallSite* site = nullptr;
  walk_frames([&](PyFrameObject* frame, PyCodeObject* code) {
    Sites::File& file = source_file_of(code);
    site = file.is_hidden ? nullptr : &line_of(frame, file).site;
    return site == nullptr;
  });
  return site;
}

/// The first part of the name of the frame's module, which does not depend on where that is
/// installed.
std::string package_of(PyFrameObject* frame) {
  const py::object globals = py::handle(reinterpret_cast<PyObject*>(frame)).attr("f_globals");
  for (const char* key : {"__package__", "__name__"}) {
    PyObject* value = PyDict_GetItemString(globals.ptr(), key);
    if (value != nullptr && PyUnicode_Check(value) && PyUnicode_GET_LENGTH(value) > 0) {
      const std::string name = exact(value);
      return name == "__mp_main__" ? "__main__" : name.substr(0, name.find('.'));
    }
  }
  return "";
}

std::string function_of(const PyCodeObject* code) {
#if PY_VERSION_HEX >= 0x030B0000
  return exact(code->co_qualname);
#else
  return exact(code->co_name);
#endif
}

/// pytest sets the variable to "<node id> (<phase>)", and a test's children inherit it.
std::string current_test() {
  const char* variable = std::getenv("PYTEST_CURRENT_TEST");
  if (variable == nullptr) {
    return "";
  }
  const std::string_view value = variable;
  const std::string test(value.substr(0, value.rfind(" (")));
  return exact(py::reinterpret_steal<py::str>(PyUnicode_DecodeFSDefault(test.c_str())));
}

driver::Origin find_origin() {
  driver::Origin origin;
  if (const auto node = torch::autograd::get_current_node()) {
    origin.autograd_node = node->name();
  }
  walk_frames([&](PyFrameObject* frame, PyCodeObject* code) {
    Sites::File& file = source_file_of(code);
    if (file.is_hidden || (file.is_installed && origin.site != nullptr)) {
      return true;
    }
    Sites::Line& line = line_of(frame, file);
    if (origin.site == nullptr) {
      if (const py::handle running(reinterpret_cast<PyObject*>(code)); !line.code.is(running)) {
        line.package = package_of(frame);
        line.function = function_of(code);
        line.code = py::reinterpret_borrow<py::object>(running);
      }
      origin.site = &line.site;
      origin.package = line.package;
      origin.function = line.function;
      origin.test = current_test();
      origin.expects_errors = std::getenv("_TORCHNPU_SIM_EXPECTS_ERRORS") != nullptr;
    }
    origin.user_site = file.is_installed ? nullptr : &line.site;
    return origin.user_site == nullptr;
  });
  return origin;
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

void locate_calls(py::object hidden, py::object installed) {
  static constexpr driver::Locator kLocator{&find_call_site, &find_origin};
  sites().hidden = std::move(hidden);
  sites().installed = std::move(installed);
  driver::set_locator(&kLocator);
  conditions::set_caller_test(&is_innermost);
}

const std::string* innermost_file() {
  const std::string* name = nullptr;
  walk_frames([&](PyFrameObject* /*frame*/, PyCodeObject* code) {
    name = &source_file_of(code).name;
    return false;
  });
  return name;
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
