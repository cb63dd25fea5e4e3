// Errors are exceptions inside the library, and a status with a message outside.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <sstream>
#include <stdexcept>
#include <string>

#include "nanet.h"

namespace libnanet {

struct Error : std::runtime_error {
  Error(nanet_status status, const std::string& cause) : std::runtime_error(cause), status(status) {}
  nanet_status status;
};

template <class... Parts>
std::string text(const Parts&... parts) {
  std::ostringstream joined;
  joined.imbue(std::locale::classic());
  (joined << ... << parts);
  return joined.str();
}

template <class... Parts>
[[noreturn]] void refuse(nanet_status status, const Parts&... parts) {
  throw Error(status, text(parts...));
}

inline const char* from_environment(const char* variable) {
  const char* value = std::getenv(variable);
  return value ? value : "";
}

/// The folder that holds sys, dev and proc.
inline std::filesystem::path system_root() {
  const char* chosen = from_environment("NANET_SYSROOT");
  return *chosen ? chosen : "/";
}

/// Null, or the cause of the failure.
template <class Action>
const char* attempt(const Action& action) {
  thread_local std::string cause;
  try {
    action();
    return nullptr;
  } catch (const std::exception& error) {
    cause = error.what();
    return cause.c_str();
  }
}

template <class T>
T* not_null(T* pointer, const char* name) {
  if (!pointer) refuse(NANET_BAD_ARGUMENT, name, " is null");
  return pointer;
}

}  // namespace libnanet
