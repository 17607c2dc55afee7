// How scan and distances hand their results to scan_select.
//
// skipped: a bit for each row, lists: (queries), candidates: (queries, capacity).

struct Params { queries: u32, first: u32, end: u32, depth: u32, capacity: u32 }

// Keys are dot products with the sign bit flipped, so that a threshold of 0 lets every row in.
struct List { length: atomic<u32>, threshold: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(3) var<storage> skipped: array<u32>;
@group(0) @binding(4) var<storage, read_write> lists: array<List>;
// The key and the complement of the row: the larger pair is the better one.
@group(0) @binding(5) var<storage, read_write> candidates: array<vec2<u32>>;

fn offer(query: u32, first_row: u32, dots: vec4<i32>) {
    if query >= params.queries {
        return;
    }
    let keys = bitcast<vec4<u32>>(dots) ^ vec4(0x80000000u);
    let better = keys > vec4(lists[query].threshold);
    if !any(better) {
        return;
    }
    for (var j = 0u; j < 4u; j++) {
        let row = first_row + j;
        if better[j] && row < params.end && extractBits(skipped[row / 32u], row % 32u, 1u) == 0u {
            let place = atomicAdd(&lists[query].length, 1u);
            candidates[query * params.capacity + place] = vec2(keys[j], ~row);
        }
    }
}
