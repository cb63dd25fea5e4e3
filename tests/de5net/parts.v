// The board's small parts side by side.
module parts (
    input wire clk
);
  reg core_clk = 0, cause = 0;
  wire stopped, core_rst;
  core_reset core_reset (.clk(core_clk), .cause, .stopped, .rst(core_rst));

  reg oscillator_set = 0, oscillator_silent = 0, pll_locked = 0, core_running = 0;
  reg pcie_up = 0, pcie_at_full_speed = 0, ttc_clock = 0;
  reg [3:0] link_up = 0, link_active = 0;
  wire [3:0] board, bracket;
  status_leds #(.BLINK_BITS(4)) leds (.*);

  // From bit 0 up: the pulse, BUSY, and each of them active low.
  reg sma_clk = 0, sma_stopped = 1, pulse = 0, ready = 0;
  wire [3:0] sma;
  for (genvar n = 0; n < 4; n = n + 1) begin : outputs
    sma_output #(.SHOWS_BUSY(n % 2), .ACTIVE_LOW(n / 2)) each (
        .clk(sma_clk), .stopped(sma_stopped), .pulse, .ready, .pin(sma[n])
    );
  end
endmodule
