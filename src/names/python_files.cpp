#include "names/python_files.hpp"

#include "names/spellings.hpp"
#include "names/text.hpp"

namespace gtime {
namespace {

std::string_view folder_name_of(std::string_view path) {
  const size_t slash = path.rfind('/');
  return slash == path.npos ? "" : file_name_of(path.substr(0, slash));
}

bool is_generated_python(std::string_view path) {
  return is_inductor_file(path) || holds_any(path, {"/.triton/", "/__autograph_generated_file"});
}

}  // namespace

// Inductor names a file by a hash, and its folder by two letters of that, wherever the cache is.
bool is_inductor_file(std::string_view path) {
  constexpr size_t kHashLength = 52;
  const std::string_view stem = up_to_any(file_name_of(path), ".");
  return (stem.size() == kHashLength && stem.substr(1, 2) == folder_name_of(path)) ||
         holds_any(path, {"/torchinductor_", "/torch_compile_cache/"});
}

std::string_view installed_package_of(std::string_view path) {
  for (const std::string_view folder : {"/site-packages/", "/dist-packages/"}) {
    const size_t at = path.rfind(folder);
    if (at != path.npos) return up_to_any(path.substr(at + folder.size()), "/");
  }
  return {};
}

PythonOwner owner_of_python_file(std::string_view path) {
  if (starts_with_any(path, {"<stdin>", "<python-input-", "<ipython-input-"})) {
    return PythonOwner::user;
  }
  if (path == "<string>") return PythonOwner::command_line;
  if (path.empty() || path.starts_with('<') || is_generated_python(path)) {
    return PythonOwner::machinery;
  }
  if (const std::string_view package = installed_package_of(path); !package.empty()) {
    const bool is_framework = equals_any(
        package, {"torch", "functorch", "triton", "jax", "jaxlib", "cupy", "cupyx", "cupy_backends",
                  "numba", "numba_cuda", "cuda", "pycuda", "nvidia", "tensorflow", "warp"});
    return is_framework ? PythonOwner::machinery : PythonOwner::package;
  }
  if (holds_any(path, {"/lib/python3", "/lib64/python3"})) return PythonOwner::machinery;
  const bool is_command = folder_name_of(path) == "bin" && !path.ends_with(".py");
  return is_command ? PythonOwner::package : PythonOwner::user;
}

PythonActivity activity_of_frame(std::string_view path, std::string_view function) {
  if (holds_any(path, {"/torch/utils/data/", "/tensorflow/python/data/"}) ||
      equals_any(installed_package_of(path), {"torchdata", "datasets", "webdataset", "grain"}))
    return PythonActivity::loading_data;
  const std::string_view file = file_name_of(path);
  const bool is_serving =
      equals_any(file, {"socketserver.py", "selectors.py"}) || folder_name_of(path) == "asyncio" ||
      (file == "socket.py" && function.ends_with("accept")) ||
      equals_any(installed_package_of(path), {"uvicorn", "gunicorn", "werkzeug", "flask", "aiohttp",
                                              "tornado", "grpc", "zmq", "anyio"});
  return is_serving && owner_of_python_file(path) != PythonOwner::user ? PythonActivity::serving
                                                                       : PythonActivity::other;
}

}  // namespace gtime
