//! Sockets that leave the progress headers out of a reply.
//!
//! With `send_progress_in_http_headers`, the head of a reply grows for as long as the query runs, and hyper limits its size.

use std::{
    io,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll, ready},
};

use futures_util::TryFutureExt;
use hyper::Uri;
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::{
    client::legacy::connect::{Connected, Connection, HttpConnector},
    rt::TokioIo,
};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
};
use tower_service::Service;

const PROGRESS: &[u8] = b"X-ClickHouse-Progress:";

type Https = HttpsConnector<HttpConnector>;

#[derive(Clone)]
pub struct Connector {
    pub https: Https,
    /// The client sets it for each request, and the socket clears it at the end of the reply's head.
    pub awaits_head: Arc<AtomicBool>,
}

impl Service<Uri> for Connector {
    type Response = TokioIo<Socket>;
    type Error = <Https as Service<Uri>>::Error;
    type Future = Pin<Box<dyn Future<Output = Result<Self::Response, Self::Error>> + Send>>;

    fn poll_ready(&mut self, context: &mut Context) -> Poll<Result<(), Self::Error>> {
        self.https.poll_ready(context)
    }

    fn call(&mut self, address: Uri) -> Self::Future {
        let awaits_head = self.awaits_head.clone();
        let socket =
            |stream| Socket { stream: TokioIo::new(stream), awaits_head, head: Head::default(), ready: Vec::new() };
        Box::pin(self.https.call(address).map_ok(|stream| TokioIo::new(socket(stream))))
    }
}

/// How far the head has come.
#[derive(Default)]
struct Head {
    /// The first bytes of the current line. They are held back while they may begin a progress header.
    line: Vec<u8>,
}

impl Head {
    /// Adds what is no progress header to `out`. True if the head has ended.
    fn filter(&mut self, bytes: &[u8], out: &mut Vec<u8>) -> bool {
        for (index, byte) in bytes.iter().enumerate() {
            if self.line != PROGRESS {
                let held = if PROGRESS.starts_with(&self.line) { self.line.len() } else { 0 };
                if self.line.len() < PROGRESS.len() {
                    self.line.push(*byte);
                }
                if !PROGRESS.starts_with(&self.line) {
                    out.extend(self.line[..held].iter().chain([byte]));
                }
            }
            if *byte == b'\n' && std::mem::take(&mut self.line).trim_ascii().is_empty() {
                out.extend_from_slice(&bytes[index + 1..]);
                return true;
            }
        }
        false
    }
}

pub struct Socket {
    stream: TokioIo<MaybeHttpsStream<TokioIo<TcpStream>>>,
    awaits_head: Arc<AtomicBool>,
    head: Head,
    /// Has passed the filter.
    ready: Vec<u8>,
}

impl Connection for Socket {
    fn connected(&self) -> Connected {
        self.stream.inner().connected()
    }
}

impl AsyncRead for Socket {
    fn poll_read(self: Pin<&mut Self>, context: &mut Context, buffer: &mut ReadBuf) -> Poll<io::Result<()>> {
        let (this, start) = (self.get_mut(), buffer.filled().len());
        while this.ready.is_empty() {
            ready!(Pin::new(&mut this.stream).poll_read(context, buffer))?;
            if buffer.filled().len() == start || !this.awaits_head.load(Relaxed) {
                return Poll::Ready(Ok(()));
            }
            if this.head.filter(&buffer.filled()[start..], &mut this.ready) {
                this.awaits_head.store(false, Relaxed);
            }
            buffer.set_filled(start);
        }
        let length = this.ready.len().min(buffer.remaining());
        buffer.put_slice(this.ready.drain(..length).as_slice());
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for Socket {
    fn poll_write(self: Pin<&mut Self>, context: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.get_mut().stream).poll_write(context, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().stream).poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        Pin::new(&mut self.get_mut().stream).poll_shutdown(context)
    }
}

#[cfg(test)]
mod tests {
    use super::Head;

    #[test]
    fn only_the_progress_headers_go_wherever_the_reply_is_cut() {
        let (status, progress) =
            ("HTTP/1.1 200 OK\r\nX-ClickHouse-Pro: 1\r\n", "X-ClickHouse-Progress: {\"read_rows\":\"1\"}\r\n");
        let end = "X-ClickHouse-Summary: {}\r\nX: y\r\n\r\n";
        let reply = [status, progress, progress, end, progress].concat();
        for size in 1..=reply.len() {
            let (mut head, mut out, mut chunks) = (Head::default(), Vec::new(), reply.as_bytes().chunks(size));
            assert!(chunks.any(|chunk| head.filter(chunk, &mut out)));
            out.extend(chunks.flatten());
            assert_eq!(String::from_utf8(out).unwrap(), [status, end, progress].concat());
        }
    }
}
