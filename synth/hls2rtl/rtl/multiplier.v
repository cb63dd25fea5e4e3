// The lowest P bits of a product. It stands alone between two registers, so that it becomes a DSP block.
module hls2rtl_multiplier #(
    parameter A = 18,
    parameter B = 18,
    parameter P = 36,
    parameter SIGNED = 0
) (
    input  wire [A-1:0] a,
    input  wire [B-1:0] b,
    output wire [P-1:0] p
);
  wire [A+B-1:0] product;
  assign p = product[P-1:0];

  generate
    if (SIGNED != 0) begin : with_sign
      assign product = $signed(a) * $signed(b);
    end else begin : without_sign
      assign product = a * b;
    end
  endgenerate
endmodule
