// a: (queries, depth), b: (rows, depth), skipped: a bit for each row, lists: (queries),
// candidates: (queries, capacity).
// A workgroup multiplies 64 queries by 64 of the rows first..end, and appends to each query's
// candidates only the rows that beat its threshold. scan_select then raises the thresholds.
//!include product

struct Params { queries: u32, first: u32, end: u32, depth: u32, capacity: u32 }

// Keys are dot products with the sign bit flipped, so that a threshold of 0 lets every row in.
struct List { length: atomic<u32>, threshold: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> a: array<vec4<u32>>;
@group(0) @binding(2) var<storage> b: array<vec4<u32>>;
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

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) count: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    // Neighbouring workgroups share rows, so that the gallery crosses the memory bus once.
    let tiles_down = div_ceil(params.queries, 64u);
    let tile = workgroup_index(id, count);
    let first = vec2(64u * (tile % tiles_down), params.first + 64u * (tile / tiles_down));
    if first.y >= params.end {
        return;
    }
    let dots = product(first, vec2(params.queries, params.end), params.depth, thread);
    let corner = first + 4u * vec2(thread / 16u, thread % 16u);
    offer(corner.x, corner.y, dots[0]);
    offer(corner.x + 1u, corner.y, dots[1]);
    offer(corner.x + 2u, corner.y, dots[2]);
    offer(corner.x + 3u, corner.y, dots[3]);
}
