// A QEMU of our own, as its `x-pci-proxy-dev` and its qtest socket show it.
#pragma once

#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

namespace bench {

template <class T>
T checked(T result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
  return result;
}

/// A message of QEMU's multi-process protocol.
struct Message {
  enum Command : int { kMemoryMap, kAnswer, kConfigWrite, kConfigRead, kBarWrite, kBarRead, kIrqFds, kReset };
  static constexpr size_t kMostFiles = 8;
  static constexpr size_t kHeaderBytes = 16;

  Command command;
  size_t bytes;
  union {
    uint64_t answer;
    struct {
      uint32_t address, value;
      int bytes;
    } config;
    struct {
      uint64_t address, value;
    } bar;
    struct {
      uint64_t starts[kMostFiles], sizes[kMostFiles], offsets[kMostFiles];
    } map;
  };
};

class Qemu {
 public:
  static constexpr unsigned kSlot = 5;

  explicit Qemu(std::vector<std::string> words) {
    std::array<int, 2> proxy{}, qtest{};
    checked(socketpair(AF_UNIX, SOCK_STREAM, 0, proxy.data()), "socketpair");
    checked(socketpair(AF_UNIX, SOCK_STREAM, 0, qtest.data()), "socketpair");
    words.insert(words.end(),
                 {"-device",
                  "x-pci-proxy-dev,id=card,addr=" + std::to_string(kSlot) + ",fd=" + std::to_string(proxy[1]),
                  "-chardev", "socket,id=qtest,fd=" + std::to_string(qtest[1]), "-object",
                  "qtest,id=qtest,chardev=qtest,log=none"});
    process_ = checked(fork(), "fork");
    if (process_ == 0) run(words);
    close(proxy[1]), close(qtest[1]);
    proxy_ = proxy[0], qtest_ = qtest[0];
  }
  Qemu(const Qemu&) = delete;
  Qemu& operator=(const Qemu&) = delete;
  ~Qemu() {
    kill(process_, SIGTERM);
    waitpid(process_, nullptr, 0);
  }

  bool has_message(int milliseconds) const {
    pollfd socket = {proxy_, POLLIN, 0};
    return checked(poll(&socket, 1, milliseconds), "poll") != 0;
  }

  /// Nothing once QEMU has ended.
  std::optional<Message> receive() {
    Message message = {};
    alignas(cmsghdr) char control[CMSG_SPACE(Message::kMostFiles * sizeof(int))];
    iovec header = {&message, Message::kHeaderBytes};
    msghdr whole = {nullptr, 0, &header, 1, control, sizeof control, 0};
    if (recvmsg(proxy_, &whole, MSG_WAITALL) <= 0) return std::nullopt;
    if (message.bytes > sizeof message.map) throw std::runtime_error("QEMU's protocol has changed");
    if (message.bytes) checked(recv(proxy_, &message.map, message.bytes, MSG_WAITALL), "recv");
    std::vector<int> files;
    if (const cmsghdr* passed = CMSG_FIRSTHDR(&whole)) {
      files.resize((passed->cmsg_len - CMSG_LEN(0)) / sizeof(int));
      std::memcpy(files.data(), CMSG_DATA(passed), files.size() * sizeof(int));
    }
    if (message.command == Message::kMemoryMap) map_memory(message, files);
    for (const int file : files) close(file);
    return message;
  }

  void answer(uint64_t value) const {
    const Message message = {Message::kAnswer, sizeof value, {value}};
    send(proxy_, &message, Message::kHeaderBytes + sizeof value, MSG_NOSIGNAL);
  }

  /// The guest's RAM at a physical address, or null.
  uint8_t* memory_at(uint64_t address) const {
    for (const Ram& ram : rams_) {
      if (address - ram.start < ram.bytes) return ram.here + (address - ram.start);
    }
    return nullptr;
  }

  /// These two reach QEMU's own devices, which the proxy cannot.
  uint64_t read(uint64_t address) const { return ask("readq " + std::to_string(address)); }
  void write(uint64_t address, uint32_t word) const {
    ask("writel " + std::to_string(address) + " " + std::to_string(word));
  }

 private:
  struct Ram {
    uint64_t start, bytes;
    uint8_t* here;
  };

  [[noreturn]] static void run(std::vector<std::string>& words) {
    std::vector<char*> arguments;
    arguments.reserve(words.size() + 1);
    for (std::string& word : words) arguments.push_back(word.data());
    arguments.push_back(nullptr);
    execvp(arguments[0], arguments.data());
    _exit(127);
  }

  void map_memory(const Message& message, const std::vector<int>& files) {
    for (const Ram& ram : rams_) munmap(ram.here, ram.bytes);
    rams_.clear();
    for (size_t n = 0; n < files.size(); ++n) {
      void* here = mmap(nullptr, message.map.sizes[n], PROT_READ | PROT_WRITE, MAP_SHARED, files[n],
                        static_cast<off_t>(message.map.offsets[n]));
      if (here == MAP_FAILED) checked(-1, "mmap");
      rams_.push_back({message.map.starts[n], message.map.sizes[n], static_cast<uint8_t*>(here)});
    }
  }

  uint64_t ask(const std::string& command) const {
    const std::string line = command + "\n";
    send(qtest_, line.data(), line.size(), MSG_NOSIGNAL);
    std::string reply;
    for (char next = 0; recv(qtest_, &next, 1, 0) == 1 && next != '\n';) reply += next;
    if (reply.rfind("FAIL", 0) == 0) throw std::runtime_error("qtest: " + reply);
    return reply.size() > 3 ? std::stoull(reply.substr(3), nullptr, 0) : 0;
  }

  pid_t process_;
  int proxy_, qtest_;
  std::vector<Ram> rams_;
};

}  // namespace bench
