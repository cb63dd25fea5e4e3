// The trigger pulse or BUSY, from a register in the pin's own cell.
// While the core is stopped, even with no clock, there is no pulse and the line is at BUSY.
module sma_output #(
    parameter SHOWS_BUSY = 0,
    parameter ACTIVE_LOW = 0
) (
    input wire clk,
    input wire stopped,
    input wire pulse,
    input wire ready,
    output wire pin
);
  localparam [0:0] STOPPED_LEVEL = (SHOWS_BUSY != 0) != (ACTIVE_LOW != 0);
  wire departs = SHOWS_BUSY != 0 ? ready : pulse;

  reg level = STOPPED_LEVEL;
  always @(posedge clk or posedge stopped) begin
    if (stopped) level <= STOPPED_LEVEL;
    else level <= STOPPED_LEVEL ^ departs;
  end
  assign pin = level;
endmodule
