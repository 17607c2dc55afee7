// a: (rows, depth), b: (columns, depth), dots: (rows, columns).
// A workgroup writes 64 x 64 dot products.
//!include product

struct Params { rows: u32, columns: u32, depth: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> a: array<vec4<u32>>;
@group(0) @binding(2) var<storage> b: array<vec4<u32>>;
@group(0) @binding(3) var<storage, read_write> dots: array<i32>;

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) count: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let tiles_down = div_ceil(params.rows, 64u);
    let tile = workgroup_index(id, count);
    let first = 64u * vec2(tile % tiles_down, tile / tiles_down);
    if first.y >= params.columns {
        return;
    }
    var sums = product(first, vec2(params.rows, params.columns), params.depth, thread);
    let corner = first + 4u * vec2(thread / 16u, thread % 16u);
    for (var i = 0u; i < 4u; i++) {
        for (var j = 0u; j < 4u; j++) {
            if corner.x + i < params.rows && corner.y + j < params.columns {
                dots[(corner.x + i) * params.columns + corner.y + j] = sums[i][j];
            }
        }
    }
}
