// A PCI function through VFIO: its registers, its DMA and one MSI.
#pragma once

#include <linux/pci_regs.h>
#include <poll.h>
#include <sys/eventfd.h>

#include "iommu.hpp"

namespace vfio {

/// vfio-pci resets the function, if it can, when this is made and when it ends. It starts with no DMA.
class Device {
 public:
  explicit Device(const Function& function)
      : iommu_(function),
        device_(open_device(function)),
        config_(region(VFIO_PCI_CONFIG_REGION_INDEX).offset),
        registers_(map_bar(function)) {
    change_command(PCI_COMMAND_MEMORY, PCI_COMMAND_MASTER);
  }

  /// DMA ends first. The members then go in reverse: interrupt, registers, device, group and mappings.
  ~Device() {
    try {
      set_bus_master(false);
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): it has gone, and the IOMMU blocks it anyway
    }
    vfio_irq_set none = {sizeof none, VFIO_IRQ_SET_DATA_NONE | VFIO_IRQ_SET_ACTION_TRIGGER,
                         VFIO_PCI_MSI_IRQ_INDEX, 0, 0};
    if (interrupt_) ioctl(device_.get(), VFIO_DEVICE_SET_IRQS, &none);
  }

  const Registers& registers() const { return registers_; }
  Iommu& iommu() { return iommu_; }

  /// An MSI is a write, so it needs this too.
  void set_bus_master(bool on) { change_command(on ? PCI_COMMAND_MASTER : 0, PCI_COMMAND_MASTER); }

  void enable_msi() {
    vfio_irq_info info = {sizeof info, 0, VFIO_PCI_MSI_IRQ_INDEX, 0};
    checked(ioctl(device_.get(), VFIO_DEVICE_GET_IRQ_INFO, &info), "VFIO_DEVICE_GET_IRQ_INFO");
    if (info.count == 0) fail("the device has no MSI");
    const int32_t event =
        interrupt_.emplace(checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd")).get();
    alignas(vfio_irq_set) char request[sizeof(vfio_irq_set) + sizeof event];
    const vfio_irq_set head = {sizeof request, VFIO_IRQ_SET_DATA_EVENTFD | VFIO_IRQ_SET_ACTION_TRIGGER,
                               VFIO_PCI_MSI_IRQ_INDEX, 0, 1};
    std::memcpy(request, &head, sizeof head);
    std::memcpy(request + sizeof head, &event, sizeof event);
    checked(ioctl(device_.get(), VFIO_DEVICE_SET_IRQS, request), "enabling MSI");
  }

  /// Takes the interrupts since the last call, and sleeps for one if there were none. A signal ends the
  /// sleep.
  uint64_t wait(uint64_t nanoseconds) const {
    constexpr uint64_t kSecond = 1'000'000'000;
    pollfd event = {interrupt_ ? interrupt_->get() : -1, POLLIN, 0};
    const timespec limit = {static_cast<time_t>(nanoseconds / kSecond),
                            static_cast<long>(nanoseconds % kSecond)};
    const int ready = ppoll(&event, 1, &limit, nullptr);
    if (ready < 0 && errno == EINTR) return 0;
    eventfd_t interrupts = 0;
    if (checked(ready, "ppoll")) eventfd_read(event.fd, &interrupts);
    return interrupts;
  }

 private:
  File open_device(const Function& function) const {
    File device(ioctl(iommu_.group().get(), VFIO_GROUP_GET_DEVICE_FD, function.address().c_str()));
    if (device.error())
      fail("vfio-pci cannot open ", function.address(), ": ", reason(device.error()), "; see dmesg");
    return device;
  }

  vfio_region_info region(uint32_t index) const {
    vfio_region_info info = {};
    info.argsz = sizeof info;
    info.index = index;
    checked(ioctl(device_.get(), VFIO_DEVICE_GET_REGION_INFO, &info), "VFIO_DEVICE_GET_REGION_INFO");
    return info;
  }

  Registers map_bar(const Function& function) const {
    const vfio_region_info bar = region(VFIO_PCI_BAR0_REGION_INDEX);
    if (!(bar.flags & VFIO_REGION_INFO_FLAG_MMAP))
      fail(function.address(), " has no BAR 0 that can be mapped; reboot, and see dmesg");
    Registers registers(device_.get(), bar.offset, bar.size);
    if (registers.error())
      fail("BAR 0 of ", function.address(), " cannot be mapped: ", reason(registers.error()));
    return registers;
  }

  /// These bits are in the command register's first byte.
  void change_command(uint8_t set, uint8_t cleared) {
    const auto at = static_cast<off_t>(config_ + PCI_COMMAND);
    uint8_t command = 0;
    checked(static_cast<int>(pread(device_.get(), &command, 1, at)), "reading the PCI command register");
    command = (command & ~cleared) | set;
    checked(static_cast<int>(pwrite(device_.get(), &command, 1, at)), "writing the PCI command register");
  }

  Iommu iommu_;
  File device_;
  uint64_t config_;  ///< the offset of the configuration space in `device_`
  Registers registers_;
  std::optional<File> interrupt_;
};

}  // namespace vfio
