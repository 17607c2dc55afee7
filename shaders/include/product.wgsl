// The 8-bit matrix product under project, nearest, dots and scan.
//
// a, b: (rows, depth) vectors of 16 signed bytes.
// A workgroup of 256 threads multiplies 64 rows of a by 64 rows of b, staging 64 bytes of each at a
// time. Thread t keeps 4 x 4 sums in registers: from row t / 16 * 4 and from column t % 16 * 4.
// That is 32 multiply-adds for each byte read from storage, and 2 for each from workgroup memory.

// (vector of the stage, row). Two spare slots spread a stage's writes over all banks.
const PITCH = 66u;
var<workgroup> staged_a: array<vec4<u32>, 4u * PITCH>;
var<workgroup> staged_b: array<vec4<u32>, 4u * PITCH>;

fn dot16(x: vec4<u32>, y: vec4<u32>) -> i32 {
    return dot4I8Packed(x.x, y.x) + dot4I8Packed(x.y, y.y)
        + dot4I8Packed(x.z, y.z) + dot4I8Packed(x.w, y.w);
}

fn dot_with_four(x: vec4<u32>, y: array<vec4<u32>, 4>) -> vec4<i32> {
    return vec4(dot16(x, y[0]), dot16(x, y[1]), dot16(x, y[2]), dot16(x, y[3]));
}

// `first` and `end` give the rows of a and of b. Rows from `end` on count as 0.
fn product(first: vec2<u32>, end: vec2<u32>, depth: u32, thread: u32) -> array<vec4<i32>, 4> {
    // Rows of b are staged so that neighbouring threads read neighbouring slots.
    let slot = thread / 4u;
    let fetched = first + vec2(slot, slot % 16u * 4u + slot / 16u);
    let row = thread / 16u * 4u;
    var sums = array<vec4<i32>, 4>();
    for (var left = 0u; left < depth; left += 4u) {
        let k = left + thread % 4u;
        var from_a = vec4<u32>();
        var from_b = vec4<u32>();
        if k < depth && fetched.x < end.x {
            from_a = a[fetched.x * depth + k];
        }
        if k < depth && fetched.y < end.y {
            from_b = operand(fetched.y, k, depth);
        }
        workgroupBarrier();
        staged_a[thread % 4u * PITCH + slot] = from_a;
        staged_b[thread % 4u * PITCH + slot] = from_b;
        workgroupBarrier();
        // With a single query, most threads only fetch.
        if first.x + row < end.x {
            for (var vector = 0u; vector < 4u; vector++) {
                let i = vector * PITCH + row;
                let j = vector * PITCH + thread % 16u;
                let y = array(staged_b[j], staged_b[j + 16u], staged_b[j + 32u], staged_b[j + 48u]);
                sums[0] += dot_with_four(staged_a[i], y);
                sums[1] += dot_with_four(staged_a[i + 1u], y);
                sums[2] += dot_with_four(staged_a[i + 2u], y);
                sums[3] += dot_with_four(staged_a[i + 3u], y);
            }
        }
    }
    return sums;
}
