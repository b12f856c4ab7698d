package record

import "encoding/json"

// A ModelList is a [Chain] that JSON shows as an array, as a trace shows its models.
type ModelList string

// MarshalJSON writes one name for each agent, or just one if all agents have it.
func (l ModelList) MarshalJSON() ([]byte, error) {
	if l == "" {
		return []byte("[]"), nil
	}
	return json.Marshal(Unchain(string(l)))
}

// A CellView is a cell as outputs show it. The JSON of a Cell itself is the store's key.
type CellView struct {
	Cell
	List ModelList `json:"models"`
}

// View returns c for an output.
func (c Cell) View() CellView { return CellView{c, ModelList(c.Models)} }
