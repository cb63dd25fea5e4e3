// The receiver of `nanet bench nic`: receiver METHOD INTERFACE PORT
//
// METHOD is recv, socket, xdp or xdp_function. It prints a line when it is ready. For each line of its input
// it then prints the datagrams so far, and the process's CPU time in nanoseconds.
#include <netinet/in.h>

#include <atomic>
#include <iostream>

#include "nic/system.hpp"

namespace {

using namespace libnanet::nic;

std::atomic<uint64_t> datagrams{0};

void count(uint64_t more) {
  datagrams.store(datagrams.load(std::memory_order_relaxed) + more, std::memory_order_relaxed);
}

int check(int status) {
  if (status >= 0) return status;
  std::cerr << nanet_error() << std::endl;
  std::_Exit(1);
}

/// The simplest receiver, with as large a queue as libnanet's. It keeps nothing.
[[noreturn]] void receive_plainly(uint16_t port) {
  const File socket = new_socket(AF_INET, SOCK_DGRAM);
  set_option(socket, SOL_SOCKET, SO_RCVBUFFORCE, 32 << 20);
  const sockaddr_in address = {AF_INET, htons(port), {}, {}};
  checked(bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address), "bind");
  std::cout << "a blocking recv loop" << std::endl;
  for (uint8_t payload[NANET_MAX_PAYLOAD_BYTES];;) count(recv(socket.get(), payload, sizeof payload, 0) >= 0);
}

[[noreturn]] void receive(const std::string& method, const char* interface, uint16_t port) {
  if (method == "recv") receive_plainly(port);
  nanet_nic_options options = {};
  options.interface = interface;
  options.offload_library = "";
  options.backend = method == "socket" ? NANET_SOCKET : NANET_XDP;
  nanet_device* device = nullptr;
  check(nanet_open_nic(&options, NANET_UNPUBLISHED, &device));
  check(nanet_set(device, "multistream.table_0.port", port));
  for (const char* other : {"1", "2", "3"})
    check(nanet_set(device, libnanet::text("multistream.table_", other, ".enabled").c_str(), 0));

  nanet_clop clop = {};
  clop.gather_ns = kMillisecond;
  check(method == "xdp_function" ? nanet_register_function(
                                       device, [](void*, const nanet_packet*) { count(1); }, nullptr, nullptr)
                                 : nanet_register(device, NANET_RAW, &clop));
  nanet_nic_state state = {};
  check(nanet_read_nic(device, &state));
  std::cout << state.why << std::endl;
  for (nanet_buffer buffer;;) {
    if (check(nanet_wait(device, NANET_RAW, NANET_FOREVER, &buffer)) != NANET_OK) continue;
    count(buffer.records);
    check(nanet_give_back(device, &buffer));
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  std::thread(receive, argv[1], argv[2], std::stoi(argv[3])).detach();
  for (std::string line; std::getline(std::cin, line);)
    std::cout << datagrams << ' ' << now(CLOCK_PROCESS_CPUTIME_ID) << std::endl;
  std::_Exit(0);
}
