// values: (workgroups, 16, 256) vectors, sums: (workgroups, 256).
// A workgroup reads 64 KiB and nothing else, to measure the most that the device's memory gives.

struct Params { workgroups: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> values: array<vec4<u32>>;
@group(0) @binding(2) var<storage, read_write> sums: array<u32>;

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
    var sum = vec4<u32>();
    for (var row = 0u; row < 16u; row++) {
        sum += values[(workgroup * 16u + row) * 256u + thread];
    }
    sums[workgroup * 256u + thread] = dot(sum, vec4(1u));
}
