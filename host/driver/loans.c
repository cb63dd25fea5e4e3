// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The memory that the card may reach: the owner's pages, and other drivers' dma-bufs. */
#include <linux/dma-buf.h>
#include <linux/dma-resv.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <linux/version.h>

#include "card.h"

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 13, 0)
MODULE_IMPORT_NS("DMA_BUF");
#else
MODULE_IMPORT_NS(DMA_BUF);
#endif

/* For an exporter to finish clearing or moving its memory. */
#define EXPORTER_PATIENCE (10 * HZ)

/* Each member is set once its step has succeeded, so that one function undoes any part. */
struct loan {
	struct sg_table *mapped;

	struct mm_struct *charged;
	unsigned long pages_charged;
	struct page **pages;
	unsigned long pages_pinned;
	struct sg_table table;

	struct dma_buf *buffer;
	struct dma_buf_attachment *attachment;
	bool buffer_pinned;
};

static int charge(struct loan *loan, unsigned long pages)
{
	loan->charged = current->mm;
	loan->pages_charged = pages;
	mmgrab(loan->charged);
	if (atomic64_add_return(pages, &loan->charged->pinned_vm) > rlimit(RLIMIT_MEMLOCK) >>
		    PAGE_SHIFT &&
	    !capable(CAP_IPC_LOCK))
		return -EDQUOT;
	return 0;
}

static int pin_pages(struct nanet_card *card, struct loan *loan, u64 start, u64 bytes)
{
	const u64 count = bytes >> PAGE_SHIFT;
	int error;

	if (!PAGE_ALIGNED(start | bytes) || start + bytes > ULONG_MAX)
		return -EINVAL;
	if (count > INT_MAX / sizeof(*loan->pages))
		return -ENOMEM;
	error = charge(loan, count);
	if (error)
		return error;
	loan->pages =
		kvmalloc_array(count, sizeof(*loan->pages), GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	if (!loan->pages)
		return -ENOMEM;
	while (loan->pages_pinned < count) {
		const unsigned long done = loan->pages_pinned;
		const int more =
			pin_user_pages_fast(start + (done << PAGE_SHIFT), count - done,
					    FOLL_WRITE | FOLL_LONGTERM, loan->pages + done);

		if (more <= 0)
			return more ? more : -EFAULT;
		loan->pages_pinned += more;
	}
	error = sg_alloc_table_from_pages(&loan->table, loan->pages, count, 0, bytes, GFP_KERNEL);
	if (!error)
		error = dma_map_sgtable(&card->pci->dev, &loan->table, DMA_BIDIRECTIONAL, 0);
	if (!error)
		loan->mapped = &loan->table;
	return error;
}

static void unpin_pages(struct nanet_card *card, struct loan *loan)
{
	if (loan->mapped)
		dma_unmap_sgtable(&card->pci->dev, loan->mapped, DMA_BIDIRECTIONAL, 0);
	sg_free_table(&loan->table);
	unpin_user_pages_dirty_lock(loan->pages, loan->pages_pinned, loan->mapped != NULL);
	kvfree(loan->pages);
	atomic64_sub(loan->pages_charged, &loan->charged->pinned_vm);
	mmdrop(loan->charged);
}

static void on_move(struct dma_buf_attachment *attachment)
{
	dev_warn_ratelimited(attachment->dev, "an exporter has moved a pinned dma-buf\n");
}

/* Only a dynamic importer may allow peer-to-peer. The card cannot follow a move, so it pins. */
static const struct dma_buf_attach_ops importer = {
	.allow_peer2peer = true,
	.move_notify = on_move,
};

static int pin_and_map(struct loan *loan)
{
	struct sg_table *mapped;
	long left;
	int error = dma_buf_pin(loan->attachment);

	if (error)
		return error;
	loan->buffer_pinned = true;
	mapped = dma_buf_map_attachment(loan->attachment, DMA_BIDIRECTIONAL);
	if (IS_ERR(mapped))
		return PTR_ERR(mapped);
	loan->mapped = mapped;
	left = dma_resv_wait_timeout(loan->buffer->resv, DMA_RESV_USAGE_KERNEL, true,
				     EXPORTER_PATIENCE);
	return left > 0 ? 0 : left ? left : -ETIMEDOUT;
}

static int import_buffer(struct nanet_card *card, struct loan *loan, int descriptor, u64 end)
{
	struct dma_buf *buffer = dma_buf_get(descriptor);
	struct dma_buf_attachment *attachment;
	int error;

	if (IS_ERR(buffer))
		return -EBADF;
	loan->buffer = buffer;
	if (!(buffer->file->f_mode & FMODE_WRITE))
		return -EACCES;
	if (end > buffer->size)
		return -ERANGE;
	attachment = dma_buf_dynamic_attach(buffer, &card->pci->dev, &importer, NULL);
	if (IS_ERR(attachment))
		return PTR_ERR(attachment);
	loan->attachment = attachment;
	dma_resv_lock(buffer->resv, NULL);
	error = pin_and_map(loan);
	dma_resv_unlock(buffer->resv);
	return error;
}

static void return_buffer(struct loan *loan)
{
	if (loan->attachment) {
		dma_resv_lock(loan->buffer->resv, NULL);
		if (loan->mapped)
			dma_buf_unmap_attachment(loan->attachment, loan->mapped, DMA_BIDIRECTIONAL);
		if (loan->buffer_pinned)
			dma_buf_unpin(loan->attachment);
		dma_resv_unlock(loan->buffer->resv);
		dma_buf_detach(loan->buffer, loan->attachment);
	}
	dma_buf_put(loan->buffer);
}

static void undo(struct nanet_card *card, struct loan *loan)
{
	if (loan->buffer)
		return_buffer(loan);
	if (loan->charged)
		unpin_pages(card, loan);
	kfree(loan);
}

/* Reads only the DMA side of the list: a GPU's memory has no struct page. */
static int report_addresses(struct sg_table *mapped, u64 skipped, u64 bytes, u64 __user *next)
{
	struct scatterlist *run;
	unsigned int n;

	for_each_sgtable_dma_sg(mapped, run, n) {
		const u64 length = sg_dma_len(run);
		u64 at = min(skipped, length);

		if (!IS_ALIGNED(sg_dma_address(run) | length, NANET_LOAN_UNIT))
			return -EINVAL;
		for (skipped -= at; at < length; at += NANET_LOAN_UNIT) {
			if (put_user((u64)sg_dma_address(run) + at, next++))
				return -EFAULT;
			bytes -= NANET_LOAN_UNIT;
			if (!bytes)
				return 0;
		}
		cond_resched();
	}
	return -ERANGE;
}

int nanet_lend(struct nanet_card *card, struct nanet_loan __user *argument, bool is_dma_buf)
{
	struct nanet_loan asked;
	struct loan *loan;
	u64 end;
	int error;

	if (copy_from_user(&asked, argument, sizeof(asked)))
		return -EFAULT;
	if (!asked.bytes || !IS_ALIGNED(asked.start | asked.bytes, NANET_LOAN_UNIT) ||
	    check_add_overflow(asked.start, asked.bytes, &end))
		return -EINVAL;
	loan = kzalloc(sizeof(*loan), GFP_KERNEL_ACCOUNT);
	if (!loan)
		return -ENOMEM;
	error = is_dma_buf ? import_buffer(card, loan, asked.dma_buf, end)
			   : pin_pages(card, loan, asked.start, asked.bytes);
	if (!error)
		error = report_addresses(loan->mapped, is_dma_buf ? asked.start : 0, asked.bytes,
					 u64_to_user_ptr(asked.bus_addresses));
	if (!error)
		error = xa_alloc(&card->loans, &asked.handle, loan, xa_limit_31b, GFP_KERNEL);
	if (!error && put_user(asked.handle, &argument->handle)) {
		xa_erase(&card->loans, asked.handle);
		error = -EFAULT;
	}
	if (error)
		undo(card, loan);
	else
		pci_set_master(card->pci);
	return error;
}

int nanet_end_loan(struct nanet_card *card, u32 handle)
{
	struct loan *loan = xa_erase(&card->loans, handle);

	if (!loan)
		return -ENOENT;
	undo(card, loan);
	return 0;
}

void nanet_stop_dma(struct nanet_card *card)
{
	pci_clear_master(card->pci);
	/* The card still sends the writes that it had queued, and its answer cannot pass them. */
	readl(card->registers);
}

void nanet_end_all_loans(struct nanet_card *card)
{
	struct loan *loan;
	unsigned long handle;

	nanet_stop_dma(card);
	xa_for_each(&card->loans, handle, loan)
		nanet_end_loan(card, handle);
}
