// SPDX-License-Identifier: BSD-2-Clause
//
// Drives mpa_receiver from the vectors whose folders are named on stdin, one a line:
//
//     softrnic conform --vectors vectors --only 5044 --model markers
//     iverilog -o testbench testbench.v mpa_receiver.v
//     ls -d vectors/*/ | vvp testbench
//
// It uses the steps about MPA, and passes over those about verbs and memory.
`default_nettype none

module testbench;
    localparam STDIN = 32'h8000_0000, PATH = 1024, BYTES = 1 << 21, STEPS = 1 << 14;
    // A step is 16 words. The first five are the same in every step, and its own fields follow.
    localparam WORDS = 16, CODE = 0, CONNECTION = 1, AT = 3, LENGTH = 4, FIELDS = 5;
    localparam END = 'h00, OPEN = 'h01, INPUT = 'h02, INPUT_END = 'h03;
    localparam FULL_OPERATION = 'h30, ULPDU = 'h31, MPA_ERROR = 'h32;

    reg        clk = 0, reset = 0, crc_on, markers_on, in_valid = 0, in_closed = 0, in_lost = 0;
    reg  [7:0] in_data;
    wire       out_valid, verified;
    wire [7:0] out_data;
    wire [1:0] error;

    mpa_receiver receiver (clk, reset, crc_on, markers_on, in_valid, in_data, in_closed, in_lost,
                           out_valid, out_data, verified, error);

    reg [63:0] steps [0:STEPS * WORDS - 1];
    reg [7:0]  inputs [0:BYTES - 1], ulpdus [0:BYTES - 1];

    // These hold what the receiver has given, and where each verified ULPDU ends.
    reg [7:0] got [0:BYTES - 1];
    integer   got_ends [0:STEPS];
    integer   got_bytes, got_ulpdus, compared, expected_error;

    reg [8 * PATH - 1:0] folder, path;
    reg     running, tested, failed;
    integer step, passes = 0, failures = 0, skips = 0;

    function [63:0] word(input integer of, input integer index);
        word = steps[of * WORDS + index];
    endfunction

    task fail(input [8 * 64 - 1:0] what);
        begin
            if (!failed)
                $display("FAIL %0s: step %0d: %0s", folder, step, what);
            failed = 1;
        end
    endtask

    task tick;
        begin
            #1 clk = 1;
            #1 clk = 0;
            if (out_valid) begin
                got[got_bytes] = out_data;
                got_bytes = got_bytes + 1;
            end
            if (verified) begin
                got_ulpdus = got_ulpdus + 1;
                got_ends[got_ulpdus] = got_bytes;
            end
            {reset, in_valid, in_closed, in_lost} = 0;
        end
    endtask

    // The idle clock stands for the gap between two TCP segments.
    task feed(input integer from, input integer skip);
        integer i;
        begin
            for (i = skip; i < word(from, LENGTH); i = i + 1) begin
                {in_valid, in_data} = {1'b1, inputs[word(from, AT) + i]};
                tick;
            end
            tick;
        end
    endtask

    // The startup frame is not for this receiver, but what has come behind it is.
    task start(input integer opened);
        integer earlier, skip;
        begin
            skip       = word(step, FIELDS);
            crc_on     = word(step, FIELDS + 1);
            markers_on = word(step, FIELDS + 2);
            {got_bytes, got_ulpdus, got_ends[0], compared, expected_error} = 0;
            {reset, running, tested} = 3'b111;
            tick;
            for (earlier = opened; earlier < step; earlier = earlier + 1)
                if (word(earlier, CODE) == INPUT &&
                    word(earlier, CONNECTION) == word(step, CONNECTION)) begin
                    feed(earlier, skip);
                    skip = skip > word(earlier, LENGTH) ? skip - word(earlier, LENGTH) : 0;
                end
        end
    endtask

    task compare_ulpdu;
        integer i;
        if (compared == got_ulpdus) begin
            fail("a ULPDU is missing");
        end else begin
            if (got_ends[compared + 1] - got_ends[compared] != word(step, LENGTH))
                fail("a ULPDU has the wrong length");
            for (i = 0; i < word(step, LENGTH); i = i + 1)
                if (got[got_ends[compared] + i] !== ulpdus[word(step, AT) + i])
                    fail("a ULPDU has a wrong byte");
            compared = compared + 1;
        end
    endtask

    // A vector lists every result of one input before the next, so any other result is wrong.
    task expect_no_more;
        if (compared != got_ulpdus)
            fail("a ULPDU came that should not have");
        else if (error !== expected_error)
            fail(expected_error ? "the error is missing, or wrong" : "an error was reported");
    endtask

    task run_connection(input integer connection);
        integer opened;
        begin
            running = 0;
            for (step = 0; word(step, CODE) != END; step = step + 1)
                if (word(step, CONNECTION) == connection)
                    case (word(step, CODE))
                        OPEN:           opened = step;
                        FULL_OPERATION: start(opened);
                        ULPDU:          compare_ulpdu;
                        MPA_ERROR:      expected_error = word(step, FIELDS);
                        INPUT: if (running) begin
                            expect_no_more;
                            feed(step, 0);
                        end
                        INPUT_END: if (running) begin
                            expect_no_more;
                            {in_lost, in_closed} = word(step, FIELDS) ? 2'b10 : 2'b01;
                            tick;
                        end
                    endcase
            if (running)
                expect_no_more;
        end
    endtask

    task run_vector;
        integer connection, connections;
        begin
            {tested, failed, step, connections} = 0;
            steps[CODE] = 'bx;
            $sformat(path, "%0s/steps.hex", folder);
            $readmemh(path, steps);
            $sformat(path, "%0s/input.hex", folder);
            $readmemh(path, inputs);
            $sformat(path, "%0s/ulpdus.hex", folder);
            $readmemh(path, ulpdus);
            for (step = 0; word(step, CODE) != END; step = step + 1)
                if (word(step, CONNECTION) > connections)
                    connections = word(step, CONNECTION);
            if (word(step, CODE) !== END)
                fail("the steps are missing, or too many");
            for (connection = 1; connection <= connections; connection = connection + 1)
                run_connection(connection);
        end
    endtask

    initial begin
        while ($fgets(folder, STDIN)) begin
            if (folder[7:0] == "\n")
                folder = folder >> 8;
            run_vector;
            if (failed)
                failures = failures + 1;
            else if (tested)
                passes = passes + 1;
            else
                skips = skips + 1;
        end
        $display("%0d passed, %0d failed, %0d never reach Full Operation", passes, failures, skips);
        if (failures || !passes)
            $fatal(1, "the receiver has not passed");
        $finish;
    end
endmodule
