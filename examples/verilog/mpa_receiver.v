// SPDX-License-Identifier: BSD-2-Clause
//
// An MPA receiver in Full Operation (RFC 5044), for an ordered stream, one byte a clock. It takes
// out the markers, length and padding, and checks the markers and the CRC.
//
// A ULPDU's bytes come out before its CRC is known. The next layer must hold them until `verified`.
`default_nettype none

module mpa_receiver (
    input  wire       clk,
    input  wire       reset,       // the next byte is the first of Full Operation
    input  wire       crc_on,
    input  wire       markers_on,

    input  wire       in_valid,
    input  wire [7:0] in_data,
    input  wire       in_closed,   // TCP has had a FIN
    input  wire       in_lost,     // TCP has had a reset

    output reg        out_valid,
    output reg  [7:0] out_data,
    output reg        verified,    // the bytes since the last pulse are one good ULPDU
    output reg  [1:0] error        // the code of RFC 5044 section 8, which stays until reset
);
    localparam [1:0] NO_ERROR = 0, CLOSED = 1, BAD_CRC = 2, BAD_MARKER = 3;
    // A right CRC field leaves this remainder, so the field needs no register of its own.
    localparam [31:0] RESIDUE = 32'hb798b438;

    function [31:0] crc32c(input [31:0] rest, input [7:0] data);
        integer i;
        begin
            crc32c = rest ^ {24'd0, data};
            for (i = 0; i < 8; i = i + 1)
                crc32c = crc32c >> 1 ^ (crc32c[0] ? 32'h82f63b78 : 32'd0);
        end
    endfunction

    reg [8:0]  position;   // in the stream, modulo the marker interval
    reg [16:0] count;      // the FPDU's bytes so far, without its markers
    reg [15:0] distance;   // the same with its markers, from the length field on
    reg [15:0] length;
    reg [7:0]  previous;
    reg [31:0] crc;
    reg        begun, marker_wrong;

    wire        in_marker = markers_on && position < 4;
    wire [16:0] ulpdu_end = {1'b0, length} + 17'd2;
    wire [16:0] padded    = (ulpdu_end + 17'd3) & ~17'd3;
    wire        last      = !in_marker && count >= 2 && count == padded + 17'd3;
    wire [31:0] next_crc  = crc32c(crc, in_data);
    wire [15:0] pointer   = {previous, in_data};

    always @(posedge clk) begin
        out_valid <= 0;
        verified  <= 0;
        if (reset) begin
            {position, count, distance, length, begun, marker_wrong} <= 0;
            crc   <= ~32'd0;
            error <= NO_ERROR;
        end else if (error != NO_ERROR) begin
            // Nothing is passed on after an error.
        end else if (in_lost || (in_closed && begun)) begin
            error <= CLOSED;
        end else if (in_valid) begin
            position <= position + 9'd1;
            previous <= in_data;
            begun    <= 1;
            crc      <= next_crc;
            // A marker between two FPDUs belongs to the second, and holds zero.
            if (!in_marker || count != 0)
                distance <= distance + 16'd1;

            if (in_marker) begin
                // The two low bits of FPDUPTR count as zero.
                if (position == 3 && pointer[15:2] != distance[15:2])
                    marker_wrong <= 1;
            end else begin
                count <= count + 17'd1;
                if (count == 1)
                    length <= {previous, in_data};
                out_valid <= count >= 2 && count < ulpdu_end;
                out_data  <= in_data;
            end

            if (last) begin
                if (crc_on && next_crc != RESIDUE)
                    error <= BAD_CRC;
                else if (marker_wrong)
                    error <= BAD_MARKER;
                else
                    verified <= 1;
                {count, distance, begun} <= 0;
                crc <= ~32'd0;
            end
        end
    end
endmodule
