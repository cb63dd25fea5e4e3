// A file descriptor, and the text of an errno.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

namespace os {

inline std::string reason(int error) { return std::generic_category().message(error); }

class File {
 public:
  /// Keeps errno, so that an open that failed can be explained.
  explicit File(int descriptor = -1) : descriptor_(descriptor), error_(descriptor < 0 ? errno : 0) {}
  File(const std::string& path, int flags) : File(open(path.c_str(), flags | O_CLOEXEC)) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), error_(other.error_) {}
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  int get() const { return descriptor_; }
  int release() { return std::exchange(descriptor_, -1); }
  int error() const { return error_; }
  bool forbidden() const { return error_ == EACCES || error_ == EPERM; }

 private:
  int descriptor_;
  int error_;
};

}  // namespace os
