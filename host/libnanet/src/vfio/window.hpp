// BAR 0 through sysfs. Unlike VFIO this resets nothing, and needs neither an IOMMU nor a driver.
#pragma once

#include <linux/pci_regs.h>

#include "function.hpp"

namespace vfio {

class Window {
 public:
  explicit Window(const Function& function)
      : registers_(map(function)), awake_(function.file("power/control")), enabled_(function.file("enable")) {
    // vfio-pci lets a function sleep while no process has it, and it then answers no read.
    if (first_line(function.file("power/runtime_status")) == "suspended") awake_.change("on", "auto");
    // Before Linux 5.19 that sleep is not one that sysfs can end.
    if (first_line(function.file("power_state")).rfind("D3", 0) == 0) {
      fail(function.address(), " is asleep, and its registers cannot be read; go through VFIO, or as root: ",
           "modprobe -r vfio-pci; modprobe vfio-pci disable_idle_d3=1");
    }
    if (decodes_memory(function)) return;
    if (function.driver().empty()) enabled_.change("1", "0");
    if (!decodes_memory(function))
      fail(function.address(), " has its registers switched off; unbind its driver");
  }

  const Registers& registers() const { return registers_; }

 private:
  /// A file of sysfs, which is put back as it was.
  class Attribute {
   public:
    explicit Attribute(fs::path path) : path_(std::move(path)) {}
    Attribute(const Attribute&) = delete;
    ~Attribute() {
      if (afterwards_) store(afterwards_);
    }

    void change(const char* value, const char* afterwards) {
      if (!store(value)) fail("the device is idle, and only root can wake it, through ", path_.string());
      afterwards_ = afterwards;
    }

   private:
    bool store(const char* value) const { return (std::ofstream(path_) << value).flush().good(); }

    fs::path path_;
    const char* afterwards_ = nullptr;
  };

  static Registers map(const Function& function) {
    function.check_present();
    const fs::path path = function.file("resource0");
    const File file(path, O_RDWR);
    if (file.forbidden()) fail("no permission for ", path.string(), "; run as root, or go through VFIO");
    if (file.error()) fail(function.address(), " was given no addresses for BAR 0; reboot, and see dmesg");
    Registers registers(file.get(), 0, fs::file_size(path));
    if (registers.error() == EPERM)
      fail("the kernel is locked down, as by Secure Boot, and will not map ", path.string(),
           "; go through VFIO");
    if (registers.error() == EINVAL && !function.driver().empty()) {
      fail("the kernel keeps the registers of ", function.address(), " for ",
           function.driver() == Function::kDriver ? function.holder() : function.driver(),
           "; end that, or boot with iomem=relaxed");
    }
    if (registers.error()) fail(path.string(), " cannot be mapped: ", reason(registers.error()));
    return registers;
  }

  static bool decodes_memory(const Function& function) {
    const File config(function.file("config"), O_RDONLY);
    uint8_t command = 0;
    return pread(config.get(), &command, 1, PCI_COMMAND) == 1 && (command & PCI_COMMAND_MEMORY);
  }

  Registers registers_;
  Attribute awake_, enabled_;
};

}  // namespace vfio
