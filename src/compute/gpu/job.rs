//! One submission: uploads, dispatches, and what is read back.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use bytemuck::Pod;
use serde::Serialize;
pub use wgpu::Buffer;
use wgpu::BufferUsages as Usage;

use super::shader::Shader;
use super::{Fault, Gpu};
use crate::compute::lock;

/// A job that takes longer than this has hung the device.
const PATIENCE: Duration = Duration::from_secs(600);

/// What has passed between the host and a GPU.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Traffic {
    /// Submissions to its queue.
    pub submissions: u64,
    /// Times that the host waited with no later submission in flight, leaving the GPU idle.
    pub waits: u64,
    /// Bytes sent to it.
    pub uploaded: u64,
    /// Bytes read from it.
    pub downloaded: u64,
}

struct Dispatch {
    name: &'static str,
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    workgroups: usize,
}

/// Work that goes to the device in one submission. Its dispatches run in order.
pub struct Job<'a> {
    pub gpu: &'a Gpu,
    dispatches: Vec<Dispatch>,
    reads: Vec<(Buffer, u64)>,
}

impl Job<'_> {
    fn buffer(&self, bytes: usize, usage: Usage) -> Buffer {
        self.gpu.device.create_buffer(&wgpu::BufferDescriptor {
            label: None,
            size: bytes.max(1).next_multiple_of(16) as u64,
            usage,
            mapped_at_creation: false,
        })
    }

    /// A storage buffer of `count` zeros.
    pub fn zeros<T: Pod>(&self, count: usize) -> Buffer {
        self.buffer(count * size_of::<T>(), Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST)
    }

    /// A storage buffer that holds `values`.
    pub fn upload<T: Pod>(&self, values: &[T]) -> Buffer {
        self.upload_all(&[bytemuck::cast_slice(values)])
    }

    /// A storage buffer that holds `parts` end to end.
    pub fn upload_all(&self, parts: &[&[u8]]) -> Buffer {
        let buffer = self.zeros::<u8>(parts.iter().map(|part| part.len()).sum());
        self.fill(&buffer, parts);
        buffer
    }

    fn fill(&self, buffer: &Buffer, parts: &[&[u8]]) {
        let size = wgpu::BufferSize::new(buffer.size()).expect("no buffer is empty");
        lock(&self.gpu.traffic).uploaded += size.get();
        // Without staging memory there is no view, and the error scope holds the cause.
        let Some(mut staging) = self.gpu.queue.write_buffer_with(buffer, 0, size) else { return };
        let mut end = 0;
        for part in parts {
            staging.slice(end..end + part.len()).copy_from_slice(part);
            end += part.len();
        }
        staging.slice(end..).fill(0);
    }

    /// Runs `workgroups` workgroups of `shader`, with `params` at binding 0 and `buffers` after it.
    pub fn dispatch<P: Pod>(
        &mut self,
        shader: Shader,
        params: &P,
        buffers: &[&Buffer],
        workgroups: usize,
    ) {
        if workgroups == 0 {
            return;
        }
        let uniform = self.buffer(size_of::<P>(), Usage::UNIFORM | Usage::COPY_DST);
        self.fill(&uniform, &[bytemuck::bytes_of(params)]);
        let entries: Vec<_> = (0..)
            .zip([&uniform].iter().chain(buffers))
            .map(|(binding, b)| wgpu::BindGroupEntry { binding, resource: b.as_entire_binding() })
            .collect();
        let pipeline = self.gpu.pipelines.get(&self.gpu.device, self.gpu.product, shader);
        let bindings = self.gpu.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: Some(shader.name),
            layout: &pipeline.get_bind_group_layout(0),
            entries: &entries,
        });
        self.dispatches.push(Dispatch { name: shader.name, pipeline, bindings, workgroups });
    }

    /// Appends the first `count` values of `buffer`, a multiple of four bytes, to the job's output.
    /// They are read after the job's last dispatch.
    pub fn read<T: Pod>(&mut self, buffer: &Buffer, count: usize) {
        self.reads.push((buffer.clone(), (count * size_of::<T>()) as u64));
    }

    /// Timestamps for the start and end of every dispatch, where the device offers them.
    fn clock(&self) -> Option<wgpu::QuerySet> {
        let count = 2 * self.dispatches.len() as u32;
        let offered = self.gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY);
        (offered && (1..=wgpu::QUERY_SET_MAX_QUERIES).contains(&count)).then(|| {
            let ty = wgpu::QueryType::Timestamp;
            self.gpu.device.create_query_set(&wgpu::QuerySetDescriptor { label: None, ty, count })
        })
    }

    fn encode_dispatches(
        &self,
        encoder: &mut wgpu::CommandEncoder,
        clock: Option<&wgpu::QuerySet>,
    ) {
        for (index, dispatch) in (0..).zip(&self.dispatches) {
            let timestamp_writes = clock.map(|query_set| wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(2 * index),
                end_of_pass_write_index: Some(2 * index + 1),
            });
            let label = Some(dispatch.name);
            let mut pass = encoder
                .begin_compute_pass(&wgpu::ComputePassDescriptor { label, timestamp_writes });
            pass.set_pipeline(&dispatch.pipeline);
            pass.set_bind_group(0, &dispatch.bindings, &[]);
            let rows = dispatch.workgroups.div_ceil(self.gpu.dispatch_width.load(Relaxed));
            pass.dispatch_workgroups(dispatch.workgroups.div_ceil(rows) as u32, rows as u32, 1);
        }
    }

    fn submit(mut self) -> Submitted {
        let mut encoder = self.gpu.device.create_command_encoder(&Default::default());
        let clock = self.clock();
        self.encode_dispatches(&mut encoder, clock.as_ref());
        let output_bytes: u64 = self.reads.iter().map(|(_, bytes)| bytes).sum();
        let mut timed = Vec::new();
        if let Some(clock) = &clock {
            timed.extend(self.dispatches.iter().map(|dispatch| dispatch.name));
            let ticks = self.buffer(16 * timed.len(), Usage::QUERY_RESOLVE | Usage::COPY_SRC);
            encoder.resolve_query_set(clock, 0..2 * timed.len() as u32, &ticks, 0);
            self.read::<[u64; 2]>(&ticks, timed.len());
        }
        let total = output_bytes as usize + 16 * timed.len();
        let output = self.buffer(total, Usage::MAP_READ | Usage::COPY_DST);
        let mut end = 0;
        for (buffer, bytes) in &self.reads {
            encoder.copy_buffer_to_buffer(buffer, 0, &output, end, *bytes);
            end += bytes;
        }
        let index = self.gpu.queue.submit([encoder.finish()]);
        let (sender, mapped) = mpsc::channel();
        output.map_async(wgpu::MapMode::Read, .., move |result| drop(sender.send(result)));
        let mut traffic = lock(&self.gpu.traffic);
        traffic.submissions += 1;
        traffic.downloaded += output_bytes;
        Submitted { index, output, output_bytes: output_bytes as usize, timed, mapped }
    }
}

/// A job in flight. Its output ends with two timestamps for each of `timed`.
struct Submitted {
    index: Option<wgpu::SubmissionIndex>,
    output: Buffer,
    output_bytes: usize,
    timed: Vec<&'static str>,
    mapped: mpsc::Receiver<Result<(), wgpu::BufferAsyncError>>,
}

impl Submitted {
    fn finish(self, gpu: &Gpu, receive: impl FnOnce(&[u8])) -> Result<(), Fault> {
        let lost = |cause: &dyn std::error::Error| Fault::Lost(cause.to_string());
        #[cfg(test)]
        super::tests::sabotage(gpu)?;
        let wait = wgpu::PollType::Wait { submission_index: self.index, timeout: Some(PATIENCE) };
        gpu.timings.time("wait for gpu", || gpu.device.poll(wait)).map_err(|e| lost(&e))?;
        self.mapped.recv_timeout(PATIENCE).map_err(|e| lost(&e))?.map_err(|e| lost(&e))?;
        let view = self.output.get_mapped_range(..).map_err(|e| lost(&e))?;
        let (output, ticks) = view.split_at(self.output_bytes);
        for (name, ticks) in self.timed.iter().zip(ticks.chunks_exact(16)) {
            let [start, end]: [u64; 2] = bytemuck::pod_read_unaligned(ticks);
            let nanos =
                end.saturating_sub(start) as f64 * f64::from(gpu.queue.get_timestamp_period());
            gpu.timings.add_shader(name, Duration::from_nanos(nanos as u64));
        }
        gpu.timings.time("download", || receive(output));
        Ok(())
    }
}

impl Gpu {
    /// Has `record` make a job of each piece, and hands `receive` what that job read, in order.
    /// Each job is recorded and submitted while the one before it runs.
    pub fn stream<P, T: Pod>(
        &self,
        pieces: impl IntoIterator<Item = P>,
        mut record: impl FnMut(&mut Job, &P),
        mut receive: impl FnMut(P, &[T]),
    ) -> Result<(), Fault> {
        let mut finish = |(piece, job): (P, Submitted)| {
            job.finish(self, |bytes| receive(piece, bytemuck::cast_slice(bytes)))
        };
        let mut running = None;
        for piece in pieces {
            let start = Instant::now();
            let mut job = Job { gpu: self, dispatches: Vec::new(), reads: Vec::new() };
            record(&mut job, &piece);
            let submitted = job.submit();
            self.timings.add("upload", start.elapsed());
            running.replace((piece, submitted)).map_or(Ok(()), &mut finish)?;
        }
        lock(&self.traffic).waits += u64::from(running.is_some());
        running.map_or(Ok(()), finish)
    }

    /// As [`stream`](Self::stream), joining all that the jobs read.
    pub fn collect<P, T: Pod>(
        &self,
        pieces: impl IntoIterator<Item = P>,
        record: impl FnMut(&mut Job, &P),
    ) -> Result<Vec<T>, Fault> {
        let mut all = Vec::new();
        self.stream(pieces, record, |_, values| all.extend_from_slice(values))?;
        Ok(all)
    }
}
