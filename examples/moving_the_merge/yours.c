// Where you launch GPU kernels, this calls libnanet_offload, so that the tutorial needs no GPU.
#include "yours.h"

#include <nanet_offload.h>
#include <stdio.h>
#include <stdlib.h>

static int or_exit(int status, const char* (*cause)(void)) {
  if (status >= 0) return status;
  fprintf(stderr, "%s\n", cause());
  exit(1);
}

int check(int status) { return or_exit(status, nanet_error); }

static nanet_offload* offload(void) {
  static nanet_offload* handle;
  if (!handle) {
    or_exit(nanet_offload_open(NULL, &handle), nanet_offload_error);
    or_exit(nanet_offload_load_geometry_file(handle, NULL), nanet_offload_error);  // $NANET_GEOMETRY
  }
  return handle;
}

struct nanet_buffer your_merge(const struct nanet_buffer* raw) {
  struct nanet_buffer events;
  or_exit(nanet_offload_merge(offload(), raw, &events), nanet_offload_error);
  return events;
}

struct nanet_buffer your_rings(const struct nanet_buffer* events) {
  struct nanet_buffer rings;
  or_exit(nanet_offload_find_rings(offload(), events, &rings), nanet_offload_error);
  const struct nanet_ring_event* records = rings.data;
  const double mm = rings.unit_mm;
  for (const struct nanet_ring_event* event = records; event < records + rings.records; ++event) {
    for (const struct nanet_ring* ring = event->rings; ring < event->rings + event->count; ++ring)
      printf("%u,%.2f,%.2f,%.2f\n", event->event, ring->x * mm, ring->y * mm, ring->r * mm);
  }
  return rings;
}

int next_buffer(nanet_device* card, struct nanet_buffer* buffer) {
  if (check(nanet_wait(card, NANET_ANY, 1000000000, buffer)) == NANET_OK) {
    if (buffer->dropped) fprintf(stderr, "%u records were dropped\n", buffer->dropped);
    return 1;
  }
  nanet_stop(card, NANET_RAW);  // a stream that is not in use refuses, which does no harm
  nanet_stop(card, NANET_EVENTS);
  return check(nanet_wait(card, NANET_ANY, 0, buffer)) == NANET_OK;
}
