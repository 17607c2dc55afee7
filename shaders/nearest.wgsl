// a: (rows, depth), b: (words, depth), squares: |c|² of each word, nearest: (rows).
// A workgroup takes 64 rows past every word, keeping each row's least |c|² - 2 x·c in registers.
//!include product

struct Params { rows: u32, words: u32, depth: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> a: array<vec4<u32>>;
@group(0) @binding(2) var<storage> b: array<vec4<u32>>;
@group(0) @binding(3) var<storage> squares: array<i32>;
@group(0) @binding(4) var<storage, read_write> nearest: array<u32>;

const FAR = 0x7fffffff;

var<workgroup> least_cost: array<atomic<i32>, 64>;
var<workgroup> least_word: array<atomic<u32>, 64>;

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) count: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let first = 64u * workgroup_index(id, count);
    if first >= params.rows {
        return;
    }
    if thread < 64u {
        atomicStore(&least_cost[thread], FAR);
        atomicStore(&least_word[thread], params.words);
    }
    var costs = vec4<i32>(FAR);
    var words = vec4<u32>();
    for (var tile = 0u; tile < params.words; tile += 64u) {
        let dots = product(vec2(first, tile), vec2(params.rows, params.words), params.depth, thread);
        for (var j = 0u; j < 4u; j++) {
            let word = tile + thread % 16u * 4u + j;
            if word < params.words {
                let cost = squares[word] - 2 * vec4(dots[0][j], dots[1][j], dots[2][j], dots[3][j]);
                words = select(words, vec4(word), cost < costs);
                costs = min(cost, costs);
            }
        }
    }

    // Sixteen threads share a row: they agree on its least cost, then on the first word with it.
    let row = thread / 16u * 4u;
    for (var i = 0u; i < 4u; i++) {
        atomicMin(&least_cost[row + i], costs[i]);
    }
    workgroupBarrier();
    for (var i = 0u; i < 4u; i++) {
        if costs[i] == atomicLoad(&least_cost[row + i]) {
            atomicMin(&least_word[row + i], words[i]);
        }
    }
    workgroupBarrier();
    if thread < 64u && first + thread < params.rows {
        nearest[first + thread] = atomicLoad(&least_word[thread]);
    }
}
