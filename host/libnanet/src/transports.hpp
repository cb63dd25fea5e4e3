// From a device's name to its transport.
#pragma once

#include <dlfcn.h>

#include <string_view>
#include <vector>

#include "error.hpp"
#include "pci_address.hpp"
#include "software_card.hpp"

#if defined(__linux__) && !defined(NANET_NO_VFIO)
#include "pci_transport.hpp"
#else
namespace libnanet::pci {
inline Source open(const std::string& address, unsigned /*flags*/) {
  refuse(NANET_NO_CARD, address, " is a PCI address, and this library was built without Linux's VFIO");
}
inline std::vector<nanet_found> find_cards() { return {}; }
}  // namespace libnanet::pci
#endif

namespace libnanet {

constexpr const char* kNoTorus = "a node such as sim:1,0,0 needs a torus; run under `nanet simulate --torus`";

/// The engine stays loaded: its messages and its thread-local objects may outlive the device.
/// `node` is empty, or names one of the engine's torus.
inline nanet_transport open_engine(std::string path, const std::string& node = "") {
  if (path.find('/') == std::string::npos) path.insert(0, "./");  // a file, and not a library to search for
  void* engine = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (!engine) refuse(NANET_NO_CARD, "the engine cannot be loaded: ", dlerror());
  const auto open = reinterpret_cast<nanet_open_transport_function>(dlsym(engine, "nanet_open_transport"));
  const auto open_node = reinterpret_cast<nanet_open_node_function>(dlsym(engine, "nanet_open_node"));
  dlclose(engine);
  if (!node.empty() && !open_node) refuse(NANET_NO_CARD, kNoTorus);
  if (!open) refuse(NANET_NO_CARD, path, " is not an engine: it has no nanet_open_transport");
  nanet_transport transport = {};
  const char* frames = from_environment("NANET_FRAMES");
  if (const char* cause =
          node.empty() ? open(frames, &transport) : open_node(node.c_str(), frames, &transport))
    refuse(NANET_NO_CARD, "the engine did not start: ", cause);
  return transport;
}

/// "eth0", or with a back end, "eth0:xdp".
inline Source open_interface(const std::string& name, unsigned flags) {
  constexpr std::string_view kBackends[] = {"auto", "xdp", "socket"};
  const size_t colon = name.find(':');
  const std::string interface = name.substr(0, colon),
                    backend = colon == name.npos ? "auto" : name.substr(colon + 1);
  const auto* found = std::find(std::begin(kBackends), std::end(kBackends), backend);
  if (found == std::end(kBackends))
    refuse(NANET_BAD_ARGUMENT, "the back end is auto, xdp or socket, not '", backend, "'");
  nanet_nic_options options = {};
  options.interface = interface.c_str();
  options.backend = found - kBackends;
  return open_nic(options, flags);
}

inline Source open_card(const std::string& name, unsigned flags) {
  constexpr std::string_view kEngine = "sim:";
  if (name.rfind(kEngine, 0) == 0 && name.find(',') != name.npos &&
      name.find_first_not_of("0123456789,", kEngine.size()) == name.npos) {
    const std::string first = from_environment("NANET_DEVICE");
    if (first.rfind(kEngine, 0) != 0) refuse(NANET_NO_CARD, kNoTorus);
    return {open_engine(first.substr(kEngine.size()), name.substr(kEngine.size()))};
  }
  if (name.rfind(kEngine, 0) == 0) return {open_engine(name.substr(kEngine.size()))};
  if (const auto address = pci_address(name)) return pci::open(*address, flags);
  if (name.empty())
    refuse(NANET_NO_CARD, "no device is named; name one, set NANET_DEVICE, or run under `nanet simulate`");
  refuse(NANET_NO_CARD, "there is no device '", name,
         "'; a card is named as 0000:03:00.0, a simulated one as sim:ENGINE.so, and a network interface as ",
         "nic:eth0");
}

inline Source open_source(const char* given, unsigned flags) {
  constexpr std::string_view kInterface = "nic:";
  const std::string name = given ? given : from_environment("NANET_DEVICE");
  if (name.rfind(kInterface, 0) == 0) return open_interface(name.substr(kInterface.size()), flags);
  return open_card(name, flags);
}

inline void check_transport(const nanet_transport& transport) {
  if (transport.version != NANET_TRANSPORT_VERSION) {
    refuse(NANET_BAD_ARGUMENT, "the transport has version ", transport.version, ", and this library needs ",
           NANET_TRANSPORT_VERSION);
  }
  if (!transport.read || !transport.write || !transport.map || !transport.unmap || !transport.wait)
    refuse(NANET_BAD_ARGUMENT, "the transport lacks a function");
}

}  // namespace libnanet
