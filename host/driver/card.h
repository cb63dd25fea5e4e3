/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
#ifndef NANET_CARD_H
#define NANET_CARD_H

#include <linux/kref.h>
#include <linux/miscdevice.h>
#include <linux/mutex.h>
#include <linux/pci.h>
#include <linux/wait.h>
#include <linux/xarray.h>

#include "nanet_ioctl.h"

/* It outlives the device's removal for as long as its node is open. */
struct nanet_card {
	struct kref users;
	struct pci_dev *pci;
	struct miscdevice node;
	char name[32];

	/* Guards the owner and the loans. It is held across page faults, so a fault never takes it.
	 */
	struct mutex lock;
	struct file *owner;
	struct xarray loans;

	/* Taken after mmap_lock. `removed` changes under both locks. */
	struct mutex window_lock;
	bool removed;
	void __iomem *registers;
	size_t register_bytes;
	void *all_ones; /* takes the registers' place after the removal */

	wait_queue_head_t sleepers;
	atomic_t interrupted;
};

/* loans.c. The caller holds `lock`. */
int nanet_lend(struct nanet_card *card, struct nanet_loan __user *argument, bool is_dma_buf);
int nanet_end_loan(struct nanet_card *card, u32 handle);
void nanet_stop_dma(struct nanet_card *card);
void nanet_end_all_loans(struct nanet_card *card);

/* windows.c */
int nanet_mmap(struct file *file, struct vm_area_struct *area);
void nanet_withdraw_registers(struct nanet_card *card);

#endif
