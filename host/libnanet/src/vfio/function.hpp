// A PCI function as sysfs shows it, and what stands between it and VFIO. Nothing here touches the device.
#pragma once

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <vector>

#include "iova.hpp"
#include "system.hpp"

namespace vfio {

namespace fs = std::filesystem;

/// Sorted; none if it cannot be read.
inline std::vector<std::string> names_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error))
    names.push_back(at->path().filename());
  std::sort(names.begin(), names.end());
  return names;
}

/// Empty if it cannot be read.
inline std::string first_line(const fs::path& file) {
  std::string line;
  std::getline(std::ifstream(file), line);
  return line;
}

inline fs::path link_target(const fs::path& link) {
  std::error_code ignored;
  return fs::read_symlink(link, ignored);
}

class Function {
 public:
  static constexpr const char* kDriver = "vfio-pci";

  /// `address` is as Linux spells it. `root` holds sys, dev and proc.
  explicit Function(std::string address, fs::path root = "/")
      : address_(std::move(address)), root_(std::move(root)) {}

  static std::vector<std::string> all(const fs::path& root) { return names_in(root / kFolder); }

  const std::string& address() const { return address_; }
  fs::path file(const char* name) const { return root_ / kFolder / address_ / name; }
  fs::path container_node() const { return root_ / "dev/vfio/vfio"; }
  fs::path group_node() const { return root_ / "dev/vfio" / group(); }

  /// The vendor's in the high half.
  uint32_t id() const { return number("vendor") << 16 | number("device"); }
  std::string driver() const { return link_target(file("driver")).filename(); }
  std::string group() const { return link_target(file("iommu_group")).filename(); }

  void check_present() const {
    if (first_line(file("vendor")).empty())
      fail("there is no PCI device ", address_,
           "; `lspci` lists them, and a newly loaded FPGA needs a reboot");
  }

  /// The first thing that would stop VFIO.
  void check_ready() const {
    check_present();
    if (group().empty()) {
      fail(address_,
           " is behind no IOMMU; enable VT-d or AMD-Vi in the firmware, and boot with intel_iommu=on");
    }
    if (const std::string bound = driver(); bound != kDriver) {
      const std::string folder = "/" + std::string(kFolder) + "/" + address_;
      fail(address_, " is bound to ", bound.empty() ? "no driver" : bound,
           "; as root: modprobe vfio-pci disable_idle_d3=1; ",
           bound.empty() ? "" : "echo " + address_ + " > " + folder + "/driver/unbind; ", "echo vfio-pci > ",
           folder, "/driver_override; echo ", address_, " > /sys/bus/pci/drivers_probe");
    }
  }

  /// For when the kernel has said so: it alone knows which drivers leave DMA to others.
  [[noreturn]] void refuse_shared_group() const {
    std::string others;
    for (const std::string& name : names_in(file("iommu_group/devices"))) {
      const std::string bound = Function(name, root_).driver();
      if (bound.empty() || bound == kDriver || bound == "pci-stub" || bound == "pcieport") continue;
      others.append(others.empty() ? "" : ", ").append(name).append(" (").append(bound).append(")");
    }
    fail(address_, " shares IOMMU group ", group(), " with ", others.empty() ? "a device in use" : others,
         "; unbind those drivers, or move the card to a slot with a group of its own");
  }

  /// Such as "process 812 (nanet)". Another user's are hidden, except from root.
  std::string holder() const { return holder(group_node()); }
  std::string holder(const fs::path& node) const {
    for (const std::string& pid : names_in(root_ / "proc")) {
      if (pid.find_first_not_of("0123456789") != pid.npos) continue;
      const fs::path process = root_ / "proc" / pid;
      for (const std::string& descriptor : names_in(process / "fd")) {
        if (link_target(process / "fd" / descriptor) == node)
          return "process " + pid + " (" + first_line(process / "comm") + ")";
      }
    }
    return "another process";
  }

  /// What the platform keeps for itself, such as the window that turns writes into interrupts.
  std::vector<Range> reserved() const {
    std::vector<Range> ranges;
    std::ifstream lines(file("iommu_group/reserved_regions"));
    lines.imbue(std::locale::classic());
    Range range = {};
    for (std::string kind; lines >> std::hex >> range.first >> range.last >> kind;) ranges.push_back(range);
    return ranges;
  }

 private:
  static constexpr const char* kFolder = "sys/bus/pci/devices";

  uint32_t number(const char* name) const {
    return std::strtoul(first_line(file(name)).c_str(), nullptr, 16);
  }

  std::string address_;
  fs::path root_;
};

}  // namespace vfio
