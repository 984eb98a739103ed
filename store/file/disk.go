package file

import (
	"errors"
	"os"
	"path/filepath"
)

// Only the owner may look, as whoever can write the files can cause duplicates.
const (
	fileMode   = 0o600
	folderMode = 0o700
)

func makeFolder(dir string) error {
	if info, err := os.Stat(dir); err == nil && info.IsDir() {
		return nil
	}
	if err := os.MkdirAll(dir, folderMode); err != nil {
		return err
	}
	// The parent may be unreadable. A folder lost for that is a new incarnation.
	_ = syncFolder(filepath.Dir(dir))
	return nil
}

func writeSynced(path string, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, fileMode)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil {
		err = f.Sync()
	}
	return errors.Join(err, f.Close())
}

func openIdentified(path string, flag int) (*os.File, identity, error) {
	f, err := open(path, flag)
	if err != nil {
		return nil, identity{}, err
	}
	id, err := identify(f)
	if err != nil {
		return nil, identity{}, errors.Join(&os.PathError{Op: "stat", Path: path, Err: err}, f.Close())
	}
	return f, id, nil
}

func identifyPath(path string) (identity, error) {
	f, id, err := openIdentified(path, os.O_RDONLY)
	if err != nil {
		return identity{}, err
	}
	return id, f.Close()
}
