// Part of every shader.

// A dispatch folds its workgroups into two dimensions, since one holds only 65,535. The last row
// may overshoot, so every shader must return when this index is past its work.
fn workgroup_index(id: vec3<u32>, count: vec3<u32>) -> u32 {
    return id.y * count.x + id.x;
}

fn div_ceil(a: u32, b: u32) -> u32 {
    return (a + b - 1u) / b;
}
