// a: (queries, depth) of signed bytes, b: (rows, depth / 4) of two-bit codes.
// A workgroup multiplies 64 queries by 64 of the rows first..end, and appends to each query's
// candidates only the rows that beat its threshold. scan_select then raises the thresholds.
//!include product
//!include candidates

@group(0) @binding(1) var<storage> a: array<vec4<u32>>;
@group(0) @binding(2) var<storage> b: array<vec4<u32>>;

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
