// sums: (workgroups, 256). A workgroup does packed dot products in registers and nothing else, to
// measure the most that the device can do. Eight chains a thread hide the instruction's latency.

struct Params { workgroups: u32, rounds: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read_write> sums: array<i32>;

// Each product takes the sum before it as an operand, so that none can be hoisted.
fn advance(chains: vec4<i32>, factor: u32) -> vec4<i32> {
    let x = bitcast<vec4<u32>>(chains);
    return chains + vec4(
        dot4I8Packed(x.x, factor),
        dot4I8Packed(x.y, factor),
        dot4I8Packed(x.z, factor),
        dot4I8Packed(x.w, factor),
    );
}

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) count: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let workgroup = workgroup_index(id, count);
    if workgroup >= params.workgroups {
        return;
    }
    var low = i32(thread) + vec4(1, 2, 3, 4);
    var high = low * 5;
    for (var round = 0u; round < params.rounds; round++) {
        low = advance(advance(low, round), thread);
        high = advance(advance(high, round), thread);
    }
    sums[workgroup * 256u + thread] = dot(low, high);
}
