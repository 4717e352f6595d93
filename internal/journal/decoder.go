package journal

import (
	"runtime"

	"github.com/corbel-iac/corbel/internal/state"
	"github.com/corbel-iac/corbel/internal/store"
	"github.com/corbel-iac/corbel/internal/value"
)

// batchSize is how many bytes of entries are decoded in one go.
const batchSize = 256 << 10

// row is one stored entry, and what it decodes to.
type row struct {
	seq        store.Seq
	data       []byte
	checkpoint bool

	entry state.Entry
	err   error
}

// decoder decodes a journal on every core, and folds it in order.
type decoder struct {
	cipher value.Cipher
	fold   func(row) error

	batch   []row
	size    int
	running []chan []row
}

func (d *decoder) take(seq store.Seq, data []byte, checkpoint bool) error {
	if d.batch, d.size = append(d.batch, row{seq: seq, data: data, checkpoint: checkpoint}), d.size+len(data); d.size < batchSize {
		return nil
	}
	d.start()
	return d.drain(2 * runtime.GOMAXPROCS(0))
}

func (d *decoder) start() {
	rows, decoded := d.batch, make(chan []row, 1)
	d.batch, d.size, d.running = nil, 0, append(d.running, decoded)
	go func() {
		codec := value.Codec{Cipher: d.cipher, Texts: value.Texts{}}
		for i := range rows {
			rows[i].entry, rows[i].err = state.DecodeEntry(rows[i].data, codec)
		}
		decoded <- rows
	}()
}

// drain folds batches until only some are left running.
func (d *decoder) drain(left int) error {
	for len(d.running) > left {
		rows := <-d.running[0]
		d.running = d.running[1:]
		for _, read := range rows {
			if err := d.fold(read); err != nil {
				return err
			}
		}
	}
	return nil
}

// finish folds the rest, unless reading failed, and leaves nothing running.
func (d *decoder) finish(err error) error {
	if err == nil {
		d.start()
		err = d.drain(0)
	}
	for _, decoded := range d.running {
		<-decoded
	}
	return err
}
