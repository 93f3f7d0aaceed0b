<?php

/** A proxy in a process of its own, in front of a port on loopback. With a certificate it terminates TLS, and with several ports it balances. */
final class Proxy
{
    public readonly int $port;
    private $input;
    private $output;

    public function __construct(int|array $target, float $latency = 0.0, ?string $certificate = null)
    {
        $command = [getenv('PHP') ?: PHP_BINARY, __DIR__ . '/proxy-server.php', implode(',', (array) $target), (string) $latency, ...(array) $certificate];
        [, $this->input, $this->output] = background($command);
        $this->port = (int) fgets($this->output);
    }

    /** The connections that are open now go silent. New ones work. */
    public function stall()
    {
        $this->send('stall');
    }

    public function reset()
    {
        $this->send('reset');
    }

    /** A client does not learn that the server has closed its connection. */
    public function linger()
    {
        $this->send('linger');
    }

    /** PostgreSQL's word that it is ready comes a little later than the rest of each reply. */
    public function delayReadiness()
    {
        $this->send('delay-readiness');
    }

    /** Closes a connection once the server has sent that many more bytes. */
    public function cutAfter(int $bytes)
    {
        $this->send("cut $bytes");
    }

    /** Passes on no more of a reply once the server has sent that many more bytes. */
    public function hangAfter(int $bytes)
    {
        $this->send("hang $bytes");
    }

    /** Closes the connection in that round trip from now, counting from 1, in place of passing on its 'request' or its 'reply'. */
    public function lose(string $half, int $trip)
    {
        $this->send("lose-$half $trip");
    }

    /** Calls off a cut that is still to come, and says whether there was one. */
    public function disarm()
    {
        $wasArmed = $this->counts()['isArmed'];
        array_map($this->send(...), ['cut', 'lose-reply 0']);
        return $wasArmed;
    }

    /** Passes on the next request that contains the text, and closes the connection instead of passing on its reply. */
    public function loseReplyTo(string $text)
    {
        $this->send("lose $text");
    }

    /** Round trips and connections so far, and the most connections at a time. */
    public function counts()
    {
        return $this->send('counts');
    }

    public function tripsOf(callable $body)
    {
        $before = $this->counts()['trips'];
        $body();
        return $this->counts()['trips'] - $before;
    }

    private function send(string $command)
    {
        fwrite($this->input, "$command\n");
        return json_decode(fgets($this->output), true);
    }
}
