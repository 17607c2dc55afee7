// first, second: (tiles, 64, 32) labels of two scales, as obif leaves them; tiles: (tiles);
// counts: (regions, bins) of 64 bits, of which 23 x 23 from `start` are this pair's.
// A workgroup counts one tile's pairs of labels in workgroup memory, but for those flat at both scales.

struct Params { tiles: u32, bins: u32, start: u32 }

struct Tile { corner: u32, stride: u32, size: u32, region: u32 }

@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage> first: array<u32>;
@group(0) @binding(2) var<storage> second: array<u32>;
@group(0) @binding(3) var<storage> tiles: array<Tile>;
@group(0) @binding(4) var<storage, read_write> counts: array<atomic<u32>>;

const LABELS = 23u;
var<workgroup> gathered: array<atomic<u32>, LABELS * LABELS>;

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) id: vec3<u32>,
    @builtin(num_workgroups) count: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    let tile = workgroup_index(id, count);
    if tile >= params.tiles {
        return;
    }
    for (var word = tile * 512u + thread; word < (tile + 1u) * 512u; word += 256u) {
        let cells = unpack4xU8(first[word]) * LABELS + unpack4xU8(second[word]);
        for (var lane = 0u; lane < 4u; lane++) {
            if cells[lane] != 0u {
                atomicAdd(&gathered[cells[lane]], 1u);
            }
        }
    }
    workgroupBarrier();
    for (var cell = thread; cell < LABELS * LABELS; cell += 256u) {
        let found = atomicLoad(&gathered[cell]);
        if found != 0u {
            atomicAdd(&counts[2u * (tiles[tile].region * params.bins + params.start + cell)], found);
        }
    }
}
