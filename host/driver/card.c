// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A NaNet card's life on the bus, its device node and its interrupt. It knows no register. */
#include <linux/dma-map-ops.h>
#include <linux/fs.h>
#include <linux/interrupt.h>
#include <linux/module.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "card.h"

static void free_card(struct kref *users)
{
	struct nanet_card *card = container_of(users, struct nanet_card, users);

	xa_destroy(&card->loans);
	vfree(card->all_ones);
	kfree(card);
}

static irqreturn_t on_interrupt(int irq, void *context)
{
	struct nanet_card *card = context;

	atomic_set(&card->interrupted, 1);
	wake_up_interruptible(&card->sleepers);
	return IRQ_HANDLED;
}

static long wait_for_interrupt(struct nanet_card *card, const u64 __user *argument)
{
	u64 nanoseconds;
	long ended;

	if (copy_from_user(&nanoseconds, argument, sizeof(nanoseconds)))
		return -EFAULT;
	ended = wait_event_interruptible_hrtimeout(
		card->sleepers, atomic_read(&card->interrupted) || READ_ONCE(card->removed),
		ns_to_ktime(min_t(u64, nanoseconds, KTIME_MAX)));
	if (READ_ONCE(card->removed))
		return -ENODEV;
	/* Not restarted, which would begin the time-out again. */
	if (ended == -ERESTARTSYS)
		return -EINTR;
	return atomic_xchg(&card->interrupted, 0);
}

static long change_loans(struct nanet_card *card, unsigned int request, void __user *argument)
{
	u32 handle;

	switch (request) {
	case NANET_PIN:
	case NANET_IMPORT:
		return nanet_lend(card, argument, request == NANET_IMPORT);
	case NANET_RELEASE:
		if (copy_from_user(&handle, argument, sizeof(handle)))
			return -EFAULT;
		return nanet_end_loan(card, handle);
	case NANET_STOP:
		nanet_stop_dma(card);
		return 0;
	default:
		return -ENOTTY;
	}
}

static long on_ioctl(struct file *file, unsigned int request, unsigned long argument)
{
	struct nanet_card *card = file->private_data;
	long result;

	if (request == NANET_WAIT)
		return wait_for_interrupt(card, (void __user *)argument);
	if (mutex_lock_killable(&card->lock))
		return -EINTR;
	result = card->removed ? -ENODEV : change_loans(card, request, (void __user *)argument);
	mutex_unlock(&card->lock);
	return result;
}

/* misc_deregister waits for this, so the card has not been removed. */
static int on_open(struct inode *inode, struct file *file)
{
	struct nanet_card *card = container_of(file->private_data, struct nanet_card, node);

	/* Any owner can make the card write, so permission to read is not enough. */
	if (!(file->f_mode & FMODE_WRITE))
		return -EACCES;
	/* Only an owner holds the lock for long, and all misc devices' opens wait behind this one.
	 */
	if (!mutex_trylock(&card->lock))
		return -EBUSY;
	if (card->owner) {
		mutex_unlock(&card->lock);
		return -EBUSY;
	}
	card->owner = file;
	file->private_data = card;
	kref_get(&card->users);
	atomic_set(&card->interrupted, 0);
	mutex_unlock(&card->lock);
	return nonseekable_open(inode, file);
}

/* Also when the program is killed. Its pages are still pinned, though its address space has gone.
 */
static int on_release(struct inode *inode, struct file *file)
{
	struct nanet_card *card = file->private_data;

	mutex_lock(&card->lock);
	if (!card->removed)
		nanet_end_all_loans(card);
	card->owner = NULL;
	mutex_unlock(&card->lock);
	kref_put(&card->users, free_card);
	return 0;
}

static const struct file_operations node_operations = {
	.owner = THIS_MODULE,
	.open = on_open,
	.release = on_release,
	.mmap = nanet_mmap,
	.unlocked_ioctl = on_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

/* The card and the program share memory with no call to the kernel, so nothing can synchronise it.
 */
static int check_dma(struct pci_dev *pci)
{
	struct device *device = &pci->dev;

	if (dma_set_mask_and_coherent(device, DMA_BIT_MASK(64)))
		return dev_err_probe(device, -EIO, "the host has no 64-bit DMA\n");
	if (!dev_is_dma_coherent(device))
		return dev_err_probe(device, -EIO, "the host's DMA is not cache coherent\n");
	/* An untrusted device has a limit too, but is bounced only for parts of pages. */
	if (dma_max_mapping_size(device) != SIZE_MAX && !pci->untrusted)
		return dev_err_probe(device, -EIO, "DMA would go through bounce buffers\n");
	dma_set_max_seg_size(device, UINT_MAX);
	return 0;
}

static struct nanet_card *new_card(struct pci_dev *pci)
{
	struct nanet_card *card = kzalloc(sizeof(*card), GFP_KERNEL);

	if (!card)
		return NULL;
	card->register_bytes = pci_resource_len(pci, 0);
	card->all_ones = vmalloc(card->register_bytes);
	if (!card->all_ones) {
		kfree(card);
		return NULL;
	}
	memset(card->all_ones, 0xFF, card->register_bytes);
	kref_init(&card->users);
	mutex_init(&card->lock);
	mutex_init(&card->window_lock);
	xa_init_flags(&card->loans, XA_FLAGS_ALLOC1);
	init_waitqueue_head(&card->sleepers);
	card->pci = pci;
	snprintf(card->name, sizeof(card->name), "nanet-%s", pci_name(pci));
	card->node.minor = MISC_DYNAMIC_MINOR;
	card->node.name = card->name;
	card->node.fops = &node_operations;
	card->node.parent = &pci->dev;
	card->node.mode = 0600;
	return card;
}

/* The BAR is not claimed, or root could not look at the registers through sysfs during a run. */
static int probe_card(struct pci_dev *pci, const struct pci_device_id *id)
{
	struct nanet_card *card;
	int error = check_dma(pci);

	if (error)
		return error;
	if (!(pci_resource_flags(pci, 0) & IORESOURCE_MEM) || pci_resource_len(pci, 0) < PAGE_SIZE)
		return dev_err_probe(&pci->dev, -ENODEV, "BAR 0 has no page of memory addresses\n");
	card = new_card(pci);
	if (!card)
		return -ENOMEM;
	error = pci_enable_device_mem(pci);
	if (error)
		goto free;
	pci_clear_master(pci);
	card->registers = pci_iomap(pci, 0, 0);
	if (!card->registers) {
		error = -ENOMEM;
		goto disable;
	}
	error = pci_alloc_irq_vectors(pci, 1, 1, PCI_IRQ_MSI);
	if (error < 0)
		goto unmap;
	error = request_irq(pci_irq_vector(pci, 0), on_interrupt, 0, card->name, card);
	if (error)
		goto free_vector;
	pci_set_drvdata(pci, card);
	error = misc_register(&card->node);
	if (!error)
		return 0;

	free_irq(pci_irq_vector(pci, 0), card);
free_vector:
	pci_free_irq_vectors(pci);
unmap:
	pci_iounmap(pci, card->registers);
disable:
	pci_disable_device(pci);
free:
	kref_put(&card->users, free_card);
	return error;
}

/* It does not wait for the owner, who from then on finds a card that has been pulled out. */
static void remove_card(struct pci_dev *pci)
{
	struct nanet_card *card = pci_get_drvdata(pci);

	misc_deregister(&card->node);
	mutex_lock(&card->lock);
	nanet_withdraw_registers(card);
	nanet_end_all_loans(card);
	mutex_unlock(&card->lock);
	wake_up_interruptible(&card->sleepers);

	free_irq(pci_irq_vector(pci, 0), card);
	pci_free_irq_vectors(pci);
	pci_iounmap(pci, card->registers);
	pci_disable_device(pci);
	kref_put(&card->users, free_card);
}

static void shut_card_down(struct pci_dev *pci)
{
	nanet_stop_dma(pci_get_drvdata(pci));
}

static const struct pci_device_id card_ids[] = {{PCI_DEVICE(0x1172, 0x4e61)}, {}};
MODULE_DEVICE_TABLE(pci, card_ids);

static struct pci_driver nanet_driver = {
	.name = KBUILD_MODNAME,
	.id_table = card_ids,
	.probe = probe_card,
	.remove = remove_card,
	.shutdown = shut_card_down,
};
module_pci_driver(nanet_driver);

MODULE_DESCRIPTION("NaNet-HLS card: registers, pinned memory, dma-buf import and interrupts");
MODULE_LICENSE("Dual MIT/GPL");
