#pragma once
#error "ap_fixed cannot be synthesised by this flow; use ap_int with an explicit binary point"
