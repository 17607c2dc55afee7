// a: (rows, depth), b: (columns, depth), matrix: (rows, columns).
// A workgroup finds 64 x 64 squared distances, and writes them or, given a rate, exp(rate * each).
//!include float_pairs

struct Params { rows: u32, columns: u32, depth: u32, rate: f32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> a: array<vec4<f32>>;
@group(0) @binding(2) var<storage> b: array<vec4<f32>>;
@group(0) @binding(3) var<storage, read_write> matrix: array<f32>;

fn write(row: u32, first_column: u32, squares: vec4<f32>) {
    let values = select(squares, exp(max(squares * params.rate, vec4(-70.0))), params.rate != 0.0);
    for (var j = 0u; j < 4u; j++) {
        if row < params.rows && first_column + j < params.columns {
            matrix[row * params.columns + first_column + j] = values[j];
        }
    }
}

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) count: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let across = div_ceil(params.columns, 64u);
    let tile = workgroup_index(id, count);
    let first = 64u * vec2(tile / across, tile % across);
    let end = vec2(params.rows, params.columns);
    if first.x >= end.x {
        return;
    }
    let all_of_it = vec2(0u, params.depth);
    let squares = pair_sums(SQUARED_DIFFERENCE, first, end, params.depth, all_of_it, mat4x4<f32>(), thread);
    let corner = first + 4u * vec2(thread / 16u, thread % 16u);
    write(corner.x, corner.y, squares[0]);
    write(corner.x + 1u, corner.y, squares[1]);
    write(corner.x + 2u, corner.y, squares[2]);
    write(corner.x + 3u, corner.y, squares[3]);
}
