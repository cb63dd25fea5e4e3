// hls::stream for synthesis: each access is an opaque call that becomes a port.
#pragma once

#include <stddef.h>

// NOLINTBEGIN(bugprone-reserved-identifier): they must not clash with the user's names
extern "C" {
bool __hls_read_nb(void* stream, void* word);
void __hls_read(void* stream, void* word);
void __hls_write(void* stream, const void* word);
bool __hls_empty(const void* stream);
size_t __hls_size(const void* stream);
}
// NOLINTEND(bugprone-reserved-identifier)

#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)
#pragma clang attribute push(__attribute__((nodebug)), apply_to = hasType(functionType))

namespace hls {

template <class Word>
class stream {
 public:
  constexpr stream() = default;
  constexpr stream(const char* /*name*/) {}
  stream(const stream&) = delete;
  stream& operator=(const stream&) = delete;

  bool read_nb(Word& word) { return __hls_read_nb(this, &word); }
  void read(Word& word) { __hls_read(this, &word); }
  Word read() {
    Word word;
    read(word);
    return word;
  }
  void write(const Word& word) { __hls_write(this, &word); }
  void operator>>(Word& word) { read(word); }
  void operator<<(const Word& word) { write(word); }
  bool empty() const { return __hls_empty(this); }
  size_t size() const { return __hls_size(this); }

  bool full() const {
    static_assert(sizeof(Word) == 0, "full() cannot be built: a full stream stalls its writer; watch size()");
    return false;
  }
  bool write_nb(const Word& /*word*/) {
    static_assert(sizeof(Word) == 0, "write_nb() cannot be built: use write(), and watch size()");
    return false;
  }

 private:
  // Gives each stream an address of its own, and makes the debug information describe the word in full.
  char identity_ = sizeof(Word) != 0;
};

}  // namespace hls

#pragma clang attribute pop
#pragma clang attribute pop
