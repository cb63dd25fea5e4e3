// The DE5-Net round its FPGA. board.hpp drives these ports. The stand-ins take their clocks from here by name,
// since a model that C++ steps has no delays.
module board_bench (
    input wire oscillator_50, management_oscillator, pcie_reference, pcie_oscillator, core_oscillator,
    input wire gmii_rx_oscillator, gmii_tx_oscillator,
    input wire perst_n,
    input wire [1:0] pcie_speed,  // the generation that the link trains to
    input wire reference_good, sda_pulled,
    output wire scl, sda,
    input wire [3:0] plugged, lit,
    input wire ttc_clock, ttc_burst,
    output wire sma_out,
    output wire [3:0] leds, bracket_leds  // 1 is lit
);
`ifdef NANET_CARD  // clang-tidy needs only the ports
  tri1 scl_line, sda_line;
  assign sda_line = sda_pulled ? 1'b0 : 1'bz;
  assign {scl, sda} = {scl_line, sda_line};

  wire [3:0] light = plugged & lit, laser_off, leds_n, bracket_leds_n;
  wire [3:0] laser_on = plugged & ~laser_off;
  assign {leds, bracket_leds} = ~{leds_n, bracket_leds_n};

`ifndef NANET_SMA_OUTPUT
  assign sma_out = ttc_burst;
`endif

  // Milliseconds are cut to microseconds, and I2C runs 25 times too fast. oscillator_tb.cpp has the real times.
  de5net_top #(
      .I2C_QUARTER_BIT_CLOCKS(10), .SI570_SETTLE_CLOCKS(1000), .BLINK_BITS(10), .READ_TIMEOUT_CLOCKS(1 << 13)
  ) fpga (
      .OSC_50_B3B(oscillator_50), .CPU_RESET_n(1'b1), .CLOCK_SCL(scl_line), .CLOCK_SDA(sda_line),
      .PCIE_REFCLK_p(pcie_reference), .PCIE_PERST_n(perst_n), .PCIE_RX_p(8'd0), .PCIE_TX_p(),
      .SFP_REFCLK_p(reference_good),
      .SFPA_RX_p(light[0]), .SFPA_LOS(!light[0]), .SFPA_MOD0_PRSNT_n(!plugged[0]), .SFPA_TXDISABLE(laser_off[0]),
      .SFPB_RX_p(light[1]), .SFPB_LOS(!light[1]), .SFPB_MOD0_PRSNT_n(!plugged[1]), .SFPB_TXDISABLE(laser_off[1]),
      .SFPC_RX_p(light[2]), .SFPC_LOS(!light[2]), .SFPC_MOD0_PRSNT_n(!plugged[2]), .SFPC_TXDISABLE(laser_off[2]),
      .SFPD_RX_p(light[3]), .SFPD_LOS(!light[3]), .SFPD_MOD0_PRSNT_n(!plugged[3]), .SFPD_TXDISABLE(laser_off[3]),
      .SFPA_TX_p(), .SFPB_TX_p(), .SFPC_TX_p(), .SFPD_TX_p(),
      .SFPA_RATESEL(), .SFPB_RATESEL(), .SFPC_RATESEL(), .SFPD_RATESEL(),
      .SMA_CLKIN(ttc_clock), .SMA_CLKOUT(sma_out), .LED(leds_n), .LED_BRACKET(bracket_leds_n), .FAN_CTRL()
  );
`endif
endmodule
