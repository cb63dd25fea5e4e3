// Prints each ring that the card finds, until none has come for a second.
//
//   cc rings.c $(pkg-config --cflags --libs nanet) -Wl,-rpath,$(pkg-config --variable=libdir nanet) -o rings
//   nanet simulate burst.pcap -- ./rings
#include <nanet.h>
#include <stdio.h>
#include <stdlib.h>

static int check(int status) {
  if (status >= 0) return status;
  fprintf(stderr, "rings: %s\n", nanet_error());
  exit(1);
}

int main(int argc, char** argv) {
  nanet_device* card;
  check(nanet_open(NULL, 0, &card));                                 // $NANET_DEVICE
  check(nanet_load_geometry_file(card, argc > 1 ? argv[1] : NULL));  // or $NANET_GEOMETRY
  check(nanet_register(card, NANET_RINGS, &(struct nanet_clop){.gather_ns = 50000}));

  puts("event,x_mm,y_mm,r_mm");
  struct nanet_buffer buffer;
  for (int status; (status = check(nanet_wait(card, NANET_RINGS, 1000000000, &buffer))) != NANET_END;) {
    if (status == NANET_AGAIN) {
      check(nanet_stop(card, NANET_RINGS));  // its last buffers follow, and then NANET_END
      continue;
    }
    const struct nanet_ring_event* events = buffer.data;  // where the card wrote them
    const double mm = buffer.unit_mm;
    for (uint32_t e = 0; e < buffer.records; ++e) {
      for (const struct nanet_ring* ring = events[e].rings; ring < events[e].rings + events[e].count; ++ring)
        printf("%u,%.2f,%.2f,%.2f\n", events[e].event, ring->x * mm, ring->y * mm, ring->r * mm);
    }
    check(nanet_give_back(card, &buffer));
  }

  struct nanet_totals totals;
  check(nanet_read_totals(card, NANET_RINGS, &totals));
  fprintf(stderr, "%llu events, %llu dropped\n", (unsigned long long)totals.records,
          (unsigned long long)totals.dropped);
  return check(nanet_close(card));
}
