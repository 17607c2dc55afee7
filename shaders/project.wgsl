// a: (rows, depth) bytes less 128, b: (outputs, depth), affine: (outputs / 4),
// projected: (rows, outputs / 4) of four signed bytes.
// A workgroup projects 64 rows to at most 128 outputs, which stay in registers until they are scaled.
//!include product

struct Params { rows: u32, outputs: u32, depth: u32, length: f32 }

// `offsets` gives back the 128 that each input lacks.
struct Affine { offsets: vec4<i32>, scales: vec4<f32>, biases: vec4<f32> }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> a: array<vec4<u32>>;
@group(0) @binding(2) var<storage> b: array<vec4<u32>>;
@group(0) @binding(3) var<storage> affine: array<Affine>;
@group(0) @binding(4) var<storage, read_write> projected: array<u32>;

// Each thread's share of the squared lengths of its four rows.
var<workgroup> shares: array<vec4<f32>, 256>;

// Four outputs for each of the thread's four rows.
fn outputs(first: vec2<u32>, thread: u32) -> mat4x4<f32> {
    let dots = product(first, vec2(params.rows, params.outputs), params.depth, thread);
    let quad = first.y / 4u + thread % 16u;
    var y = mat4x4<f32>();
    if quad < params.outputs / 4u {
        let map = affine[quad];
        for (var i = 0u; i < 4u; i++) {
            y[i] = vec4<f32>(dots[i] + map.offsets) * map.scales + map.biases;
        }
    }
    return y;
}

fn squares(y: mat4x4<f32>) -> vec4<f32> {
    return vec4(dot(y[0], y[0]), dot(y[1], y[1]), dot(y[2], y[2]), dot(y[3], y[3]));
}

fn store(row: u32, quad: u32, y: vec4<f32>) {
    if row < params.rows && quad < params.outputs / 4u {
        let rounded = vec4<i32>(round(clamp(y, vec4(-127.0), vec4(127.0))));
        projected[row * (params.outputs / 4u) + quad] = pack4xI8(rounded);
    }
}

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
    let low = outputs(vec2(first, 0u), thread);
    var high = mat4x4<f32>();
    if params.outputs > 64u {
        high = outputs(vec2(first, 64u), thread);
    }
    shares[thread] = squares(low) + squares(high);
    workgroupBarrier();
    var total = vec4<f32>();
    for (var other = 0u; other < 16u; other++) {
        total += shares[thread / 16u * 16u + other];
    }
    let factors = params.length * inverseSqrt(max(total, vec4(1e-30)));
    for (var i = 0u; i < 4u; i++) {
        let row = first + thread / 16u * 4u + i;
        store(row, thread % 16u, low[i] * factors[i]);
        store(row, thread % 16u + 16u, high[i] * factors[i]);
    }
}
